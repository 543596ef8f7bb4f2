"""The controls of a draft: target, sizes and budget, and pinned or excluded users."""

from dataclasses import replace
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from lbsn_core.campaign.launch import LaunchSettings
from lbsn_core.campaign.request import Goals
from lbsn_core.campaign.saved import CHAIN, NEW_VENUE, ONE_VENUE, CampaignRequest
from lbsn_core.methods.forecast import Forecast
from lbsn_core.utils.errors import InputError
from lbsn_ui.components.forms import collect_errors, raise_errors
from lbsn_ui.components.pickers import pick_venue
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import EmptyState, Page
from lbsn_ui.shell.text import escape_markdown
from lbsn_ui.views.campaign.chains import pick_venues
from lbsn_ui.views.campaign.draft import MAX_SHOWN_PEOPLE, Editor
from lbsn_ui.views.campaign.people import format_person_labels
from lbsn_ui.views.campaign.sites import show_new_venue_inputs

PEOPLE_LABELS = {"pinned": "Always recruit", "invited": "Always invite", "excluded": "Leave out"}
_KIND_LABELS = {ONE_VENUE: "One venue", CHAIN: "A chain", NEW_VENUE: "A new venue"}
# Planning runs in the server process, which all visitors share.
_MAX_VISITOR_INVITES = 2000
# A people input offers no options, and "No results" after an entry would read as a refusal.
_HIDE_EMPTY_DROPDOWN = """<style>
body:has(.st-key-people-inputs input:focus) [data-testid=stMultiSelectDropdown]:has([data-empty]) {
  visibility: hidden
}
</style>"""


def pick_request(page: Page, editor: Editor) -> tuple[CampaignRequest, DeltaGenerator]:
    """Show every setting of the draft. Return them validated, and a container below the target.

    Raises `EmptyState` for a chain with no venues, and `InputError` for an invalid setting.
    """
    with collect_errors() as errors:
        _show_target_inputs(page, editor)
        summary = st.container()
        with st.container(border=True):
            _show_limit_inputs(page, editor)
            _show_people_inputs(page, editor)
    raise_errors(errors)
    if editor.options.get("kind") == CHAIN and not editor.options.get("venues"):
        raise EmptyState("Choose the chain's venues above.")
    request = CampaignRequest.parse_options(editor.options)
    if page.is_visitor and request.goals.invites > _MAX_VISITOR_INVITES:
        raise InputError(f"On this server, a list holds up to {_MAX_VISITOR_INVITES:,} people.")
    return request, summary


def _show_target_inputs(page: Page, editor: Editor) -> None:
    kind_column, target_column = st.columns([2, 3])
    kind = kind_column.segmented_control(
        "Campaign for",
        _KIND_LABELS,
        format_func=_KIND_LABELS.__getitem__,
        required=True,
        key=editor.bind_widget("kind", ONE_VENUE),
        width="stretch",
    )
    if kind == NEW_VENUE:
        show_new_venue_inputs(page, editor, target_column)
    elif kind == CHAIN:
        if "venues" not in editor.options:
            editor.save_values({"venues": [editor.options["venue"]]})
        with target_column.container(horizontal=True, wrap=False, gap="xsmall"):
            pick_venues(page, "Venues", editor.bind_widget("venues", []))
        st.toggle(
            "Give each store its own lists, with nobody on two",
            help="Each person is assigned to one store. The numbers of people are then per store, "
            "and the budget is for all of them together.",
            key=editor.bind_widget("per_venue", False),
        )
    else:
        with target_column:
            _show_venue_picker(page, editor)


def _show_venue_picker(page: Page, editor: Editor) -> None:
    """Show the picker that all pages share. A new draft follows it without being saved."""
    stored, (last_stored, last_shown) = editor.options["venue"], editor.venue_state
    is_opening = editor.is_saved and stored != last_stored
    if is_opening:
        selection.set_value("venue", stored)
    venue = page.dataset.venues.index[pick_venue(page)]
    if not editor.is_saved:
        editor.campaign = replace(editor.campaign, options={**editor.options, "venue": venue})
    elif not is_opening and venue != last_shown:
        editor.save_values({"venue": venue})
        st.rerun()  # The list of drafts above names the venue.
    editor.venue_state = editor.options["venue"], venue


def _show_limit_inputs(page: Page, editor: Editor) -> None:
    """Show the budget, the sizes and the horizon in a row, and the assumptions in a popover."""
    features, has_budget = page.dataset.features, editor.options.get("budget") is not None
    classes = Forecast, Goals, LaunchSettings
    parameters = {each.name: each for cls in classes for each in cls.parameters()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if "friendships" in features:
            editor.show_parameter(parameters["budget"], placeholder="No limit")
            editor.show_parameter(parameters["team_size"], disabled=has_budget)
        editor.show_parameter(parameters["invites"])
        if "times" in features:
            editor.show_parameter(replace(parameters["horizon"], label="Days to look ahead"))
        with st.popover("More", icon=":material/tune:"):
            names = ["cooldown", "protect_running"]
            if "amounts" in features:
                names += ["invite_cost", "margin"]
            if "friendships" in features:
                names += ["base_cost", "cost_per_follower"]
            for name in names:
                editor.show_parameter(parameters[name])


def _show_people_inputs(page: Page, editor: Editor) -> None:
    labels = dict(PEOPLE_LABELS)
    if "friendships" not in page.dataset.features and not editor.options.get("pinned"):
        del labels["pinned"]
    st.html(_HIDE_EMPTY_DROPDOWN)
    columns = st.container(key="people-inputs").columns(len(labels))
    for column, (option, label) in zip(columns, labels.items(), strict=True):
        key = editor.bind_widget(option, [])
        people = format_person_labels(page.dataset, st.session_state[key])
        # Only the chosen are options. Given others, Enter would choose the first partial match.
        column.multiselect(
            label,
            people,
            format_func=partial(_get_label, people),
            accept_new_options=True,
            select_all=False,
            wrap=True,
            placeholder="Type a name, email, phone or id",
            key=key,
        )
        if (hidden_count := len(editor.options.get(option, ())) - MAX_SHOWN_PEOPLE) > 0:
            column.caption(f"And {hidden_count:,} earlier entries.")
        for message in editor.errors[option]:
            st.warning(escape_markdown(message), icon=":material/person_search:")


def _get_label(labels: dict[str, str], user_id: str) -> str:
    return labels.get(user_id, user_id)
