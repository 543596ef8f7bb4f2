"""The open campaign, which the workspace holds and the page's widgets edit.

Each run first stores what differs between the widgets and the values that they were last given,
and then gives them the stored values. Unlike callbacks, this loses no edit to an interrupted run.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import streamlit as st

from lbsn_core.campaign.saved import PEOPLE_OPTIONS, Options, SavedCampaign, label_target
from lbsn_core.services.campaign_store import CampaignStore, create_campaign_key
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.settings import Parameter
from lbsn_ui.components.forms import show_parameter_widget
from lbsn_ui.components.summaries import get_default_venue
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.text import escape_markdown
from lbsn_ui.views.campaign.people import resolve_typed_people

URL_PARAMETER, UNSAVED = "campaign", "new"
_EDITOR_KEY = "campaign-editor"
# Of one people input. Edits apply item by item, so the earlier entries are kept.
MAX_SHOWN_PEOPLE = 200


@dataclass
class Editor:
    """One browser tab's view of a campaign. It lives in the session state.

    Attributes:
        is_saved: False until the first edit of a new campaign.
        is_newly_saved: Whether the URL may still hold `UNSAVED` for this campaign, as it does in
            a request that the browser sent before the save reached it.
        synced: By option, the value that its widget was last given or was last saved from.
        errors: By option, why its last edit was refused.
        venue_state: The stored venue, and the one in the shared picker, when it was last shown.
    """

    store: CampaignStore
    campaign: SavedCampaign
    is_saved: bool
    synced: dict[str, Any]
    errors: defaultdict[str, list[str]]
    venue_state: tuple[str | None, str | None] = None, None
    is_newly_saved: bool = False

    @property
    def options(self) -> Options:
        return self.campaign.options

    def get_widget_key(self, option: str) -> str:
        return f"campaign-{self.campaign.key}-{option}"

    def bind_widget(self, option: str, default: Any = None) -> str:
        """Give the widget of `option` the stored value or else `default`, and return its key."""
        value = self.campaign.name if option == "name" else self.options.get(option, default)
        if option in PEOPLE_OPTIONS:
            value = value[-MAX_SHOWN_PEOPLE:]
        key = self.get_widget_key(option)
        if key not in st.session_state or _convert_to_json(st.session_state[key]) != value:
            is_date = option == "launch_date" and value
            st.session_state[key] = date.fromisoformat(value) if is_date else value
        self.synced[option] = value
        return key

    def show_parameter(self, parameter: Parameter, **options: Any) -> None:
        """Show the widget that edits the option with the name of `parameter`."""
        key = self.bind_widget(parameter.name, parameter.default)
        show_parameter_widget(parameter, key, bind=None, **options)

    def save_values(self, values: Mapping[str, Any]) -> None:
        """Store `values` by option, if they differ. For a change that no bound widget makes."""
        changed = {name: new for name, new in values.items() if self.options.get(name) != new}
        self.save_edits({name: (self.options.get(name, []), new) for name, new in changed.items()})

    def add_person(self, option: str, user_id: str) -> None:
        """Add a user to one of `PEOPLE_OPTIONS`."""
        self.save_edits({option: ([], [user_id])})

    def save_edits(self, edits: Mapping[str, tuple[Any, Any]]) -> None:
        """Store `edits`, and read the result. A refusal is shown as a toast."""
        if not edits:
            return
        try:
            self.store.edit(self.campaign.key, edits, self.options)
        except InputError as error:
            st.toast(f"Not saved. {escape_markdown(error.message)}", icon=":material/error:")
        if stored := self.store.load(self.campaign.key):
            if not self.is_saved and st.query_params.get(URL_PARAMETER) == UNSAVED:
                select_campaign(stored.key)
                self.is_newly_saved = True
            self.campaign, self.is_saved = stored, True

    def save_widgets(self, page: Page) -> None:
        """Store the values that the user has changed since the widgets were bound."""
        edits = {}
        self.errors.clear()
        for option, old in self.synced.items():
            new = _convert_to_json(st.session_state.get(self.get_widget_key(option), old))
            if new != old and option in PEOPLE_OPTIONS:
                new, self.errors[option] = resolve_typed_people(page.dataset, new, known=old)
                st.session_state[self.get_widget_key(option)] = new  # Replaces the typed text.
            if new != old:
                edits[option] = old, new
        self.save_edits(edits)
        self.synced.update({option: new for option, (_, new) in edits.items()})


def open_editor(page: Page) -> Editor:
    """Save pending edits, and return the editor of the campaign that the URL names.

    Without one, the latest draft for the selected venue opens, so that its exclusions apply.
    """
    store, key = CampaignStore(page.workspace, page.entry), st.query_params.get(URL_PARAMETER)
    previous: Editor | None = st.session_state.get(_EDITOR_KEY)
    if previous and previous.store.entry.key != page.entry.key:
        previous, key = None, None
    if previous:
        if not key or previous.store.entry.digest != page.entry.digest:
            previous.venue_state = None, None  # Another page or version has reset the picker.
        previous.store = store
        previous.save_widgets(page)
        key = st.query_params.get(URL_PARAMETER)
        if key == UNSAVED and previous.is_newly_saved:
            key = previous.campaign.key

    campaign = store.load(key) if key and key != UNSAVED else None
    if campaign is None and key != UNSAVED:
        if key:
            st.toast("The link's campaign is not in this dataset. It may have been deleted.")
        campaign = _find_latest_draft(store)
    is_saved = campaign is not None
    if campaign is None:
        campaign = previous.campaign if previous and not previous.is_saved else _create_draft(page)

    if previous and previous.campaign.key == campaign.key:
        editor = previous
        editor.campaign, editor.is_saved = campaign, is_saved
    else:
        editor = Editor(store, campaign, is_saved, {}, defaultdict(list))
    st.session_state[_EDITOR_KEY] = editor
    if st.query_params.get(URL_PARAMETER) != (key := campaign.key if is_saved else UNSAVED):
        st.query_params[URL_PARAMETER] = key
    return editor


def select_campaign(key: str) -> None:
    """Open the campaign `key`, or a new one for `UNSAVED`, on the next run."""
    st.query_params[URL_PARAMETER] = key
    st.session_state[_EDITOR_KEY].is_newly_saved = False


def get_campaign_name(page: Page, name: str, options: Options) -> str:
    """Return `name`, or the target's label for an unnamed draft."""
    return name or label_target(page.dataset, options)


def name_draft(page: Page, draft: SavedCampaign) -> SavedCampaign:
    return replace(draft, name=get_campaign_name(page, draft.name, draft.options))


def _find_latest_draft(store: CampaignStore) -> SavedCampaign | None:
    venue = selection.get_value("venue")
    drafts = [item for item in store.list_summaries() if item.window is None]
    latest = next((item for item in drafts if venue in (None, item.options.get("venue"))), None)
    return store.load(latest.key) if latest else None


def _create_draft(page: Page) -> SavedCampaign:
    venue = selection.get_value("venue")
    if venue not in page.dataset.venues.index:
        venue = page.dataset.venues.index[get_default_venue(page)]
    options = {"venue": venue, "holdout": 0.2 if "times" in page.dataset.features else 0}
    return SavedCampaign(create_campaign_key(), "", options, None)


def _convert_to_json(value: Any) -> Any:
    return value.isoformat() if isinstance(value, date) else value
