"""For one venue: ranked propagators and customers, in tables and on the map."""

import streamlit as st

from lbsn_core.data.labels import format_file_stem, label_venues
from lbsn_core.methods.base import Task
from lbsn_ui.components.downloads import show_table_downloads
from lbsn_ui.components.people import (
    TASK_NAMES,
    choose_customer_task,
    create_map_and_list_containers,
    describe_horizon,
    get_model_or_fallback,
    group_by_colour,
    rank_supported_tasks,
    show_forecast_summary,
    show_people_map,
    show_people_table,
)
from lbsn_ui.components.pickers import pick_followers, pick_model, pick_venue
from lbsn_ui.components.suppression import show_suppression_editor
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.frame import show_errors
from lbsn_ui.shell.text import escape_markdown

TASKS_BY_HEADING: dict[str, tuple[Task, ...]] = {
    "Whom to recruit (TPD)": ("propagators", "advocates"),
    "Who will come (TCD)": ("new-customers", "customers"),
}
TASK_DESCRIPTIONS: dict[Task, str] = {
    "propagators": "People with many followers who are likely to come for the first time.",
    "advocates": "People whose followers are likely to come after they themselves have.",
    "new-customers": "People who have not been yet and are likely to come.",
    "customers": "People who are likely to come, whether or not they have been.",
}


def show_people_for_venue(page: Page) -> None:
    """Show the pickers, and the selected venue's lists and map."""
    venue_column, model_column, options_column = st.columns([5, 3, 2], vertical_alignment="bottom")
    with venue_column:
        venue = pick_venue(page)
    with model_column:
        selected_entry = pick_model(page)
    with options_column.popover("Options", icon=":material/tune:", width="stretch"):
        top = st.number_input("People in each list", 1, 1000, 20, key="top", bind="query-params")
        followers = pick_followers()
        has_user_columns = st.toggle(
            "Show contact details",
            help="The other columns of the users file. Downloads always have them.",
            key="details",
            bind="query-params",
        )
    with st.container():
        entry, model = get_model_or_fallback(page, selected_entry)
    summary_column, actions_column = st.columns([5, 6], gap="medium", vertical_alignment="center")
    with st.container():  # Keeps the map's position when a notice appears.
        show_forecast_summary(model, venue, summary_column)

    map_column, *list_columns = create_map_and_list_containers(page, [5, 6])
    customer_task = choose_customer_task(page, venue)
    tasks, containers = [], []
    for column, (heading, choices) in zip(list_columns, TASKS_BY_HEADING.items(), strict=True):
        with column.container(horizontal=True, vertical_alignment="center"):
            lines = [f"**{TASK_NAMES[task]}:** {TASK_DESCRIPTIONS[task]}" for task in choices]
            st.markdown(f"**{heading}**", help="\n\n".join(lines), width="stretch")
            task = st.segmented_control(
                heading,
                choices,
                default=customer_task if customer_task in choices else choices[0],
                required=True,
                format_func=TASK_NAMES.__getitem__,
                label_visibility="collapsed",
                size="small",
                key="recruit" if choices[0] == "propagators" else "invite",
                bind="query-params",
            )
        tasks.append(task)
        containers.append(column.container())

    lists = {}
    with list_columns[-1], show_errors():
        ranked = rank_supported_tasks(page, model, entry.seed, venue, tasks, top, followers)
        lists = group_by_colour(ranked)
        height = 200 if "coordinates" in page.dataset.features and top > 5 else None
        for task, container in zip(tasks, containers, strict=True):
            with container:
                show_people_table(
                    page, model, ranked, task, height, has_user_columns=has_user_columns
                )
        with actions_column.container(horizontal=True, gap="xsmall", horizontal_alignment="right"):
            venue_label = label_venues(page.dataset.venues.iloc[[venue]]).item()
            show_table_downloads("Download", ranked, format_file_stem("people", venue_label))
            show_suppression_editor(page)
        st.caption(f"{describe_horizon(model)} {escape_markdown(page.suppression.describe())}")
    with map_column:
        show_people_map(page, venue, lists, height=470)
