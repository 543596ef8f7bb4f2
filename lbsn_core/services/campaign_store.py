"""The campaigns of one named dataset: saving, editing, launching and listing them."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from itertools import count
from typing import Any

from lbsn_core.campaign.launch import CONTROL, Launch, LaunchSettings
from lbsn_core.campaign.saved import (
    PEOPLE_OPTIONS,
    CampaignRequest,
    CampaignSummary,
    Options,
    SavedCampaign,
)
from lbsn_core.campaign.window import Window
from lbsn_core.data.dataset import Dataset
from lbsn_core.storage.workspace import MAX_NAME_LENGTH, DatasetEntry, Workspace
from lbsn_core.utils.errors import InputError

CAMPAIGNS = "campaigns"
# By option: the value that the editor started from, and the value that they chose.
type Edits = Mapping[str, tuple[Any, Any]]
# The key of each earlier campaign whose people are unavailable, and whether its control group is.
type Conflicts = tuple[tuple[str, bool], ...]
# A late exclusion still reaches the mailing file, and a new venue gets its id after the launch.
_EDITABLE_AFTER_LAUNCH = {"excluded", "opened_venue"}


class CampaignStore:
    """The campaigns of the named dataset `entry`. Every change holds the workspace's lock."""

    def __init__(self, workspace: Workspace, entry: DatasetEntry) -> None:
        self.workspace, self.entry = workspace, entry
        self._records = workspace.get_named_store(entry.key)

    def list_summaries(self) -> list[CampaignSummary]:
        """Return the campaigns, the most recently changed first."""
        items = reversed(self._records.list(CAMPAIGNS).items())
        return [CampaignSummary.parse_metadata(key, about) for key, about in items]

    def load(self, key: str) -> SavedCampaign | None:
        record = self._records.load(CAMPAIGNS, key)
        return SavedCampaign.parse_record(key, record) if record else None

    def find(self, name: str) -> SavedCampaign | None:
        """Return the campaign called `name`, ignoring letter case and repeated spaces."""
        key = self._get_keys_by_name().get(" ".join(name.split()).casefold())
        return self.load(key) if key else None

    def delete(self, key: str) -> None:
        self._records.delete(CAMPAIGNS, key)

    def edit(self, key: str, edits: Edits, initial: Options) -> SavedCampaign:
        """Apply `edits` to the stored campaign, or else to a new draft with the options `initial`.

        Only what changed is applied, item by item for a list, so edits from two tabs are merged.
        The edit "name" renames the campaign.

        Raises:
            InputError: The name is invalid or taken, or the campaign is launched and an option is
                frozen. The other edits are saved.
        """
        with self._records.lock():
            campaign = self.load(key) or SavedCampaign(key, "", initial, None)
            options, error = dict(campaign.options), None
            for option, (old, new) in edits.items():
                try:
                    if option == "name":
                        campaign = replace(campaign, name=self._validate_name(new, campaign))
                    elif campaign.launch and option not in _EDITABLE_AFTER_LAUNCH:
                        raise InputError("This campaign is launched, so its plan cannot change.")
                    else:
                        _merge_edit(options, option, old, new)
                except InputError as edit_error:
                    error = edit_error
            campaign = self._save(replace(campaign, options=options))
        if error:
            raise error
        return campaign

    def launch(
        self,
        draft: SavedCampaign,
        request: CampaignRequest,
        launch: Launch,
        dataset: Dataset,
        conflicts: Conflicts,
    ) -> SavedCampaign:
        """Store `launch` as the lists of `draft`, unless it is launched already, and return it.

        Args:
            draft: The campaign as it was read before planning. It need not be stored. A number is
                added to its name if another campaign has it.
            request, dataset, conflicts: What `launch` was planned from.

        Raises:
            InputError: Nobody is listed, or the draft, the dataset or the other campaigns changed
                during planning.
        """
        with self._records.lock():
            stored = self.load(draft.key)
            if stored and stored.launch:
                return stored
            if launch.contacts.empty:
                raise InputError("This plan has nobody to contact, so there is nothing to launch.")
            if self.workspace.find_dataset(self.entry.key).digest != self.entry.digest:
                raise InputError("Only the current version of a dataset can launch a campaign.")
            has_new_conflicts = conflicts != self.list_conflicts(dataset, request.settings)
            if has_new_conflicts or (stored and stored.options != draft.options):
                raise InputError("The campaigns changed during planning. Check the plan again.")
            name = make_unique_name(draft.name, self._get_keys_by_name(except_key=draft.key))
            options = {**draft.options, **request.dump_options()}
            return self._save(SavedCampaign(draft.key, name, options, launch.window, launch))

    def list_conflicts(self, dataset: Dataset, settings: LaunchSettings) -> Conflicts:
        """Return the launched campaigns whose people a launch under `settings` must leave out.

        While a campaign with a control group runs, both of its groups are left out: contacting
        either one alone would bias its estimate.
        """
        start, conflicts = Window.create(dataset, None, settings.launch_date).start, []
        for campaign in self.list_summaries():
            if not (window := campaign.window):
                continue
            is_measuring = campaign.options["holdout"] and start < window.end
            if settings.protect_running and is_measuring:
                conflicts.append((campaign.key, True))
            elif settings.cooldown and start < window.start + timedelta(days=settings.cooldown):
                conflicts.append((campaign.key, False))
        return tuple(sorted(conflicts))

    def list_unavailable_users(self, conflicts: Conflicts) -> list[str]:
        """Return the ids of the people whom `conflicts` keep off a new campaign's lists."""
        user_ids = set()
        for key, includes_control in conflicts:
            if (campaign := self.load(key)) and campaign.launch:
                contacts = campaign.launch.contacts
                user_ids.update(contacts["user"][includes_control | (contacts["group"] != CONTROL)])
        return sorted(user_ids)

    def _save(self, campaign: SavedCampaign) -> SavedCampaign:
        self._records.save(CAMPAIGNS, campaign.key, campaign.build_record())
        return campaign

    def _get_keys_by_name(self, except_key: str = "") -> dict[str, str]:
        named = [item for item in self.list_summaries() if item.name and item.key != except_key]
        return {item.name.casefold(): item.key for item in named}

    def _validate_name(self, name: str, campaign: SavedCampaign) -> str:
        if not name.strip() and not campaign.launch:
            return ""
        name = validate_campaign_name(name)
        if name.casefold() in self._get_keys_by_name(except_key=campaign.key):
            raise InputError(f"Another campaign is called {name!r}. Choose another name.")
        return name


def create_campaign_key() -> str:
    return secrets.token_hex(6)


def validate_campaign_name(name: str) -> str:
    """Return `name` with single spaces. Raise `InputError` if it is empty or too long."""
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"A campaign's name must have 1 to {MAX_NAME_LENGTH} characters.")
    return name


def make_unique_name(name: str, taken_names: Iterable[str]) -> str:
    """Return `name`, or else the first of "`name` 2", "`name` 3", ... that is not taken."""
    taken, name = {other.casefold() for other in taken_names}, name[:MAX_NAME_LENGTH]
    stem = name[: MAX_NAME_LENGTH - 5]
    names = (name if number == 1 else f"{stem} {number}" for number in count(1))
    return next(candidate for candidate in names if candidate.casefold() not in taken)


def _merge_edit(options: dict[str, Any], option: str, old: Any, new: Any) -> None:
    """Apply the change from `old` to `new`. Exclusion and pinning each undo the other."""
    if not isinstance(new, list):
        options[option] = new
        return
    old_items = set(old)
    added = dict.fromkeys(item for item in new if item not in old_items)
    removed = old_items - set(new)
    kept = [item for item in options.get(option, old) if item not in removed]
    options[option] = list(dict.fromkeys([*kept, *added]))
    if option in PEOPLE_OPTIONS:
        for other in ("pinned", "invited") if option == "excluded" else ("excluded",):
            options[other] = [item for item in options.get(other, ()) if item not in added]
