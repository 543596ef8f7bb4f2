"""The home page: one venue's lists on a map, the embedding and the latest comparison."""

import streamlit as st

from lbsn_core.methods.registry import DEFAULT_METHOD, create_method
from lbsn_core.services.models import ModelEntry
from lbsn_core.utils.formatting import format_count
from lbsn_ui.components.people import (
    choose_customer_task,
    describe_horizon,
    get_model_or_fallback,
    group_by_colour,
    rank_supported_tasks,
    show_forecast_summary,
    show_people_map,
    show_people_table,
)
from lbsn_ui.components.pickers import pick_venue
from lbsn_ui.shell.frame import open_page, show_errors, show_page_link
from lbsn_ui.shell.text import escape_markdown
from lbsn_ui.views.home import previews

INTRODUCTION = (
    "Pick a venue. From check-ins and friendships, see whom to recruit to spread the word, and "
    "who will come."
)

with open_page("LBSN Explorer", INTRODUCTION) as page:
    dataset, default_entry = page.dataset, ModelEntry(create_method(DEFAULT_METHOD))
    venue_column, research_column = st.columns([5, 2], gap="medium")
    with venue_column:
        venue = pick_venue(page)
        with st.container():  # Keeps the map's position, and so its view, when the model arrives.
            entry, model = get_model_or_fallback(page, default_entry)
            show_forecast_summary(model, venue, st.container())
        if "coordinates" in dataset.features:
            map_column, lists_column = st.columns([4, 5])
        else:
            lists_column, map_column = st.container(), st.container()
    task = choose_customer_task(page, venue)
    ranked = rank_supported_tasks(page, model, entry.seed, venue, ["propagators", task], 5)
    with lists_column, st.container(gap="xsmall"):
        show_page_link("pages/campaign.py", "**Whom to recruit** →", "campaign")
        show_people_table(page, model, ranked, "propagators", has_details=False)
        heading = (
            "Who will come back" if task == "customers" else "Who will come for the first time"
        )
        show_page_link("pages/find_people.py", f"**{heading}** →", "person_search")
        show_people_table(page, model, ranked, task, has_details=False)
    with map_column, st.container(gap="xsmall"):
        if "coordinates" in dataset.features:
            show_page_link("pages/map.py", "**Where they are** →", "map")
        show_people_map(page, venue, group_by_colour(ranked), height=330)
    lists_column.caption(
        f"Ranked by {escape_markdown(entry.label)}, from "
        f"{format_count(len(dataset.checkins), 'check-in')}. {describe_horizon(model)}"
    )

    # The previews' jobs wait, so that they do not delay the lists.
    is_waiting = page.is_showing_progress
    for script, title, icon, show_preview in [
        (
            "embedding_space",
            "The embedding",
            "scatter_plot",
            lambda: previews.show_embedding(page, venue),
        ),
        (
            "compare_rankings",
            "Which method is best",
            "leaderboard",
            lambda: previews.show_comparison(page),
        ),
    ]:
        with research_column.container(border=True, gap="xsmall"), show_errors():
            show_page_link(f"pages/{script}.py", f"**{title}** →", icon)
            if is_waiting:
                st.caption("This follows once the lists are ready.")
                st.skeleton(height=170)
            else:
                show_preview()
    with research_column:
        show_page_link("pages/data.py", "**Bring your own data** →", "upload")
