"""Launching a campaign by name, its mailing file and its outcome, for every interface."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from lbsn_core.campaign.brief import join_fragments
from lbsn_core.campaign.launch import CONTROL, Launch, LaunchSettings, freeze_plan, validate_launch
from lbsn_core.campaign.mailing import Mailing, build_mailing
from lbsn_core.campaign.outcome import Outcome, measure_outcome
from lbsn_core.campaign.saved import NEW_VENUE, CampaignRequest, SavedCampaign
from lbsn_core.campaign.selection import GOOD_FITS
from lbsn_core.campaign.validation import validate_plan_request
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.suppression import find_suppressed_users
from lbsn_core.services.campaign_store import (
    CampaignStore,
    Conflicts,
    create_campaign_key,
    make_unique_name,
    validate_campaign_name,
)
from lbsn_core.services.campaigns import Campaign, parse_campaign_options, run_campaign
from lbsn_core.services.datasets import AUTOMATIC_NAME, save_dataset
from lbsn_core.services.options import pop_fields
from lbsn_core.services.suppression import load_blocked_entries
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.formatting import join_names
from lbsn_core.utils.run import Run


@dataclass(frozen=True, eq=False)
class LaunchedCampaign:
    """A stored campaign with its `launch`, and the version of its dataset to read it against."""

    store: CampaignStore
    saved: SavedCampaign
    launch: Launch
    dataset: Dataset

    def build_mailing(self) -> Mailing:
        """Return the mailing under today's consent, suppression list and exclusions."""
        return build_mailing(self.launch, self.dataset, self._load_omitted_entries())

    def measure_outcome(self) -> Outcome:
        return measure_outcome(self.launch, self.dataset, self.saved.options.get("opened_venue"))

    def render_brief(self) -> str:
        """Return the brief of the launch, without the people whom `build_mailing` now omits.

        Raises `InputError` if the launch has no brief.
        """
        if self.launch.brief is None:
            raise InputError(f"{self.saved.name!r} was launched without a brief.")
        suppression = find_suppressed_users(self.dataset, self._load_omitted_entries())
        return join_fragments(self.launch.brief, self.dataset, suppression.mask)

    def set_opened_venue(self, venue_id: str) -> LaunchedCampaign:
        """Store the id that a new venue got. Raise `InputError` if unknown or not applicable."""
        if self.saved.options["kind"] != NEW_VENUE:
            raise InputError("Only a campaign for a new venue takes a venue after its launch.")
        self.dataset.venue_indices([venue_id])
        edits = {"opened_venue": (None, venue_id)}
        return replace(self, saved=self.store.edit(self.saved.key, edits, self.saved.options))

    def _load_omitted_entries(self) -> list[str]:
        entries = load_blocked_entries(self.store.workspace, self.store.entry.key)
        return [*entries, *self.saved.options["excluded"]]


@dataclass(frozen=True, eq=False)
class CampaignRun:
    """A planned campaign, its frozen lists and their mailing.

    Attributes:
        launched: The stored campaign, or None if it has no name.
        is_repeat: Whether `launch` is that of an earlier call.
    """

    campaign: Campaign
    launch: Launch
    mailing: Mailing
    launched: LaunchedCampaign | None = None
    is_repeat: bool = False

    @property
    def people(self) -> pd.DataFrame:
        """`Plan.people` and, if there is a control group, each person's `campaign_group`.

        The control group's rows lack the columns of the users file, so they cannot be mailed.
        """
        people, groups = self.campaign.plan.people, self.launch.contacts.set_index("user")["group"]
        if self.is_repeat:  # The plan may have replaced people who have opted out since.
            people = people[people["user"].isin(groups.index) | (people["list"] == GOOD_FITS)]
        if not self.launch.control_users:
            return people
        group = people["user"].map(groups)
        details = people.loc[:, "interval_high":].iloc[:, 1:]
        return people.assign(**details[group != CONTROL]).assign(campaign_group=group)

    def render_brief(self) -> str:
        """Return the HTML brief, which omits the control group."""
        if self.launched:
            return self.launched.render_brief()
        return self.campaign.render_brief("", self.launch.control_users)


def parse_request(horizon: float | None = None, **options: Any) -> CampaignRequest:
    """Validate the options of `parse_campaign_options` and the fields of `LaunchSettings`."""
    settings = LaunchSettings(**pop_fields(LaunchSettings, options))
    return CampaignRequest(*parse_campaign_options(**options), horizon, settings)


def open_campaign_store(
    workspace: Workspace, dataset: Dataset, dataset_name: str, source: str
) -> CampaignStore:
    """Return the store of the name that holds `dataset`, first saving it as `dataset_name` if none.

    A number is added to a `dataset_name` that other data has, so nothing is replaced.
    """
    with workspace.lock():
        entry = workspace.find_version(dataset.digest)
        if entry is None or (entry.is_current and entry.name.startswith(AUTOMATIC_NAME)):
            names = [other.name for other in workspace.list_datasets()]
            entry = save_dataset(workspace, dataset, make_unique_name(dataset_name, names), source)
    return CampaignStore(workspace, entry)


def run_campaign_cycle(
    dataset: Dataset,
    request: CampaignRequest,
    run: Run,
    *,
    store: CampaignStore | None = None,
    name: str | None = None,
    suppressed_entries: Sequence[str] = (),
    backtest: bool = True,
) -> CampaignRun:
    """Plan, draw the control group and, given a `name` and a `store`, launch.

    With a `store`, its suppression list and earlier campaigns apply, and fits are reused. Repeating
    a launch before newer data arrives returns the stored lists. `suppressed_entries` are ids or
    addresses, and join a launched campaign's exclusions.

    Raises:
        InputError: The request is invalid, or `name` belongs to a different campaign.
    """
    validate_request(dataset, request)
    draft = _open_draft(store, name, request, dataset) if store and name is not None else None
    conflicts: Conflicts = ()
    entries = list(suppressed_entries)
    if store:
        conflicts = store.list_conflicts(dataset, request.settings)
        entries += load_blocked_entries(store.workspace, store.entry.key)
    if draft and draft.launch:
        conflicts = tuple(conflict for conflict in conflicts if conflict[0] != draft.key)
        entries += draft.options["excluded"]
    campaign = run_campaign(
        dataset,
        request.target,
        request.goals,
        run,
        horizon=request.horizon,
        backtest=backtest,
        workspace_root=store.workspace.root if store else None,
        suppressed_entries=entries,
        recently_contacted=store.list_unavailable_users(conflicts) if store else (),
    )
    launch = freeze_plan(campaign.plan, request.settings, run.seed)
    if not (store and draft):
        return CampaignRun(campaign, launch, build_mailing(launch, dataset, entries))
    launch = campaign.attach_brief(launch, store.entry.name)
    saved = store.launch(draft, request, launch, dataset, conflicts)
    is_repeat = saved.launch is not launch
    if exclusions := [*request.goals.excluded, *suppressed_entries]:
        saved = store.edit(saved.key, {"excluded": ([], exclusions)}, saved.options)
    launched = open_launched_campaign(store, saved)
    return CampaignRun(campaign, launched.launch, launched.build_mailing(), launched, is_repeat)


def validate_request(dataset: Dataset, request: CampaignRequest) -> None:
    """Raise the `InputError`s of planning and launching that need no model."""
    validate_plan_request(dataset, request.target, request.goals)
    validate_launch(dataset, request.settings)


def find_launched_campaign(
    workspace: Workspace, name: str, dataset_name: str | None = None
) -> LaunchedCampaign:
    """Return the campaign `name`, with the current version of its dataset.

    Raises:
        InputError: There is no such campaign, it is a draft, or several datasets have one and
            `dataset_name` is None.
    """
    entries = [workspace.find_dataset(dataset_name)] if dataset_name else workspace.list_datasets()
    stores = [CampaignStore(workspace, entry) for entry in entries]
    matches = [(store, saved) for store in stores if (saved := store.find(name))]
    if len(matches) > 1:
        raise InputError(
            f"Several datasets have a campaign called {name!r}.",
            parameter="dataset",
            values=[store.entry.name for store, _ in matches],
        )
    if not matches:
        names = [
            repr(item.name) for store in stores for item in store.list_summaries() if item.window
        ]
        known = f"It has {join_names(names, 8)}." if names else "None is launched yet."
        raise InputError(f"The workspace has no campaign called {name!r}. {known}")
    return open_launched_campaign(*matches[0])


def open_launched_campaign(store: CampaignStore, saved: SavedCampaign) -> LaunchedCampaign:
    """Return `saved` with the current version of its dataset. Raise `InputError` for a draft."""
    if saved.launch is None:
        raise InputError(f"{saved.name!r} is a draft. Launch it on the Campaign page first.")
    workspace = store.workspace
    dataset = workspace.load_dataset(workspace.find_dataset(store.entry.key).digest)
    return LaunchedCampaign(store, saved, saved.launch, dataset)


def _open_draft(
    store: CampaignStore, name: str, request: CampaignRequest, dataset: Dataset
) -> SavedCampaign:
    """Return a new draft called `name`, or the campaign that `request` repeats."""
    name = validate_campaign_name(name)
    if (saved := store.find(name)) is None:
        return SavedCampaign(create_campaign_key(), name, request.dump_options(), None)
    if saved.window is None:
        problem = "is a draft on the Campaign page"
    elif saved.window.count_covered_days(dataset):
        problem = "was launched on earlier data"
    elif _get_frozen_options(CampaignRequest.parse_options(saved.options)) != _get_frozen_options(
        request
    ):
        problem = "was launched with other settings"
    else:
        return saved
    raise InputError(f"{saved.name!r} {problem}, and is unchanged. Choose another name.")


def _get_frozen_options(request: CampaignRequest) -> dict[str, Any]:
    """Return the options that a repeated launch must match. Exclusions can be added later."""
    return request.dump_options() | {"excluded": []}
