"""The list of a dataset's campaigns, and the name and actions of the open one."""

from functools import partial

import streamlit as st

from lbsn_core.campaign.saved import CampaignSummary, Status, label_target
from lbsn_core.data.labels import format_file_stem
from lbsn_core.services.campaign_store import create_campaign_key
from lbsn_core.storage.workspace import MAX_NAME_LENGTH
from lbsn_ui.components.confirmation import show_delete_button
from lbsn_ui.components.summaries import get_default_venue
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.text import escape_markdown
from lbsn_ui.views.campaign.draft import UNSAVED, Editor, get_campaign_name, select_campaign

_STATUS_TITLES: dict[Status, str] = {
    "draft": "Drafts",
    "running": "Running",
    "finished": "Finished",
}
_MAX_BUTTONS_PER_STATUS = 5


def show_campaign_list(page: Page, editor: Editor) -> None:
    """Show a row of buttons for each status that has campaigns, the latest first."""
    summaries = editor.store.list_summaries()
    for status, title in _STATUS_TITLES.items():
        if campaigns := [item for item in summaries if item.get_status(page.dataset) == status]:
            with st.container(
                horizontal=True, vertical_alignment="center", gap="xsmall", key=f"list-{status}"
            ):
                st.caption(title, width=60)
                _show_buttons(page, editor, campaigns[:_MAX_BUTTONS_PER_STATUS])
                if older := campaigns[_MAX_BUTTONS_PER_STATUS:]:
                    with st.popover(f"{len(older):,} more"):
                        _show_buttons(page, editor, older)


def _show_buttons(page: Page, editor: Editor, campaigns: list[CampaignSummary]) -> None:
    for campaign in campaigns:
        is_open = campaign.key == editor.campaign.key
        st.button(
            escape_markdown(get_campaign_name(page, campaign.name, campaign.options)),
            f"open-{campaign.key}",
            icon=":material/check:" if is_open else None,
            on_click=select_campaign,
            args=[campaign.key],
        )


def show_name_and_actions(page: Page, editor: Editor) -> None:
    """Show the editable name, and the buttons that start, copy and delete a campaign."""
    campaign = editor.campaign
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input(
            "Campaign name",
            max_chars=MAX_NAME_LENGTH,
            placeholder="Optional. Changes are saved as you go.",
            key=editor.bind_widget("name"),
            width=380,
        )
        if not editor.is_saved:
            return
        st.button("New campaign", icon=":material/add:", on_click=select_campaign, args=[UNSAVED])
        if campaign.launch:
            st.button(
                "Plan again",
                help="Start a draft with the same settings, on the latest data.",
                icon=":material/content_copy:",
                on_click=partial(_copy_campaign, page, editor, create_campaign_key()),
            )
        consequences = "Its settings, pins and exclusions are deleted."
        if campaign.launch:
            consequences = (
                "Its lists and control group are deleted, so it can no longer be measured, and "
                "new campaigns may contact its people."
            )
        show_delete_button(
            kind="campaign",
            target_id=campaign.key,
            name=get_campaign_name(page, campaign.name, campaign.options),
            consequences=consequences,
            on_confirm=partial(_delete_campaign, editor),
        )


def format_campaign_file_stem(page: Page, editor: Editor) -> str:
    """Return the start of the campaign's file names: its target, then its name."""
    target = format_file_stem(label_target(page.dataset, editor.options))
    name = format_file_stem(editor.campaign.name)
    return name if name and name.startswith(target) else "-".join(filter(None, [target, name]))


def _copy_campaign(page: Page, editor: Editor, key: str) -> None:
    venue = page.dataset.venues.index[get_default_venue(page)]  # A command's chain has none.
    options = {"venue": venue, **editor.options, "launch_date": None, "opened_venue": None}
    editor.store.edit(key, {}, options)
    select_campaign(key)


def _delete_campaign(editor: Editor) -> None:
    editor.store.delete(editor.campaign.key)
    select_campaign(UNSAVED)
