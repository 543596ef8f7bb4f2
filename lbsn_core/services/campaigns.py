"""A campaign plan with its backtest."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from lbsn_core.campaign.backtest import (
    SAMPLED_VENUE_COUNT,
    BacktestReport,
    CampaignBacktest,
    can_backtest,
    split_for_backtest,
)
from lbsn_core.campaign.brief import render_brief, render_fragments
from lbsn_core.campaign.launch import Launch
from lbsn_core.campaign.openings import replay_openings
from lbsn_core.campaign.plan import Plan
from lbsn_core.campaign.planner import Planner
from lbsn_core.campaign.request import Goals, Target
from lbsn_core.campaign.validation import validate_plan_request
from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.forecast import Forecast
from lbsn_core.services.datasets import open_workspace_with
from lbsn_core.services.jobs import Job
from lbsn_core.services.models import load_or_fit_model
from lbsn_core.services.options import normalise_options, pop_fields
from lbsn_core.services.sites import normalise_site_options
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.record import Record
from lbsn_core.utils.run import Run
from lbsn_core.utils.settings import compute_key

BACKTESTS = "campaign-backtests"
# The forecast revision in the keys of the backtests that version 1 stored.
_VERSION_1_REVISION = 2
_REPEATED_OPTIONS = {"venue": "venues", "pin": "pinned", "invite": "invited", "exclude": "excluded"}


@dataclass(frozen=True, eq=False)
class Campaign:
    """A plan, its backtest `report` if any, and their exports."""

    plan: Plan
    report: BacktestReport | None

    @cached_property
    def past_outcomes(self) -> pd.DataFrame | None:
        """This plan's outcomes in the backtest. None without one, or if the target was new."""
        if self.report is None:
            return None
        return self.report.backtest.replay_plan(self.plan.target, self.plan.goals)

    def render_brief(self, source: str = "", omitted_users: Collection[str] = ()) -> str:
        """Return the HTML brief, which names none of `omitted_users`. `source` names the data."""
        return render_brief(self.plan, self.report, self.past_outcomes, source, omitted_users)

    def attach_brief(self, launch: Launch, source: str) -> Launch:
        """Return `launch`, which froze `plan`, with a brief that omits its control group."""
        arguments = self.plan, self.report, self.past_outcomes, source, launch.control_users
        return replace(launch, brief=render_fragments(*arguments))


def parse_campaign_options(**options: Any) -> tuple[Target, Goals]:
    """Validate the fields of `Target` and `Goals`, also under their command-line names."""
    options = normalise_options(normalise_site_options(options), _REPEATED_OPTIONS)
    return Target(**pop_fields(Target, options)), Goals(**options)


def run_campaign(
    dataset: Dataset,
    target: Target,
    goals: Goals,
    run: Run,
    *,
    horizon: float | None = None,
    backtest: bool = True,
    workspace_root: Path | None = None,
    suppressed_entries: Sequence[str] = (),
    recently_contacted: Sequence[str] = (),
) -> Campaign:
    """Fit the forecast for `horizon` days, plan, and optionally backtest.

    With `workspace_root`, the model and the backtest are stored and reused. The errors of
    `validate_plan_request` are raised before the fit. The last two parameters are those of
    `Planner.create_plan`.
    """
    validate_plan_request(dataset, target, goals)
    method = Forecast(horizon=horizon)
    workspace = open_workspace_with(dataset, workspace_root)
    model = load_or_fit_model(workspace, dataset, method, run.slice_progress(0, 0.3))
    plan = Planner(model, run.seed, run.threads).create_plan(
        target, goals, suppressed_entries=suppressed_entries, recently_contacted=recently_contacted
    )
    if not backtest:
        return Campaign(plan, None)
    return Campaign(plan, backtest_plans(dataset, horizon, run.slice_progress(0.3, 1), workspace))


def backtest_plans(
    dataset: Dataset, horizon: float | None, run: Run, workspace: Workspace | None = None
) -> BacktestReport | None:
    """Return the backtest for plans with `horizon` days, or None if the data spans under a day.

    With a `workspace`, which must hold the dataset, the backtest is stored and reused. One from
    version 1 lacks the rules and the openings: its forecast is replayed, with no training, and
    the result is stored beside it.
    """
    if not can_backtest(dataset):
        return None
    split, method = split_for_backtest(dataset, horizon)
    job = BacktestJob(dataset=dataset.digest, horizon=horizon, seed=run.seed)
    record = None
    if workspace and (address := job.find_stored_address(workspace)):
        record = workspace.load_result(*address)
    learned = record.arrays if record else method.learn(split.history, run.slice_progress(0, 0.4))
    backtest = CampaignBacktest(split, method.model(split.history, learned), run.seed)
    if record is None or "openings" not in record.tables:
        tables = backtest.replay_sample(run.slice_progress(0.4, 0.85))
        tables["openings"] = replay_openings(
            dataset, split, learned, SAMPLED_VENUE_COUNT, run.slice_progress(0.85, 1)
        )
        record = Record({"horizon": horizon, "seed": run.seed}, tables, learned)
        if workspace:
            workspace.save_result(*job.address, record)
    return BacktestReport(backtest, record)


class BacktestJob(Job):
    """Stores the record of `backtest_plans` for `horizon` days."""

    kind = "lbsn_core.campaign.backtest:BacktestJob"

    horizon: float | None = None
    seed: int = 0

    @property
    def title(self) -> str:
        return "Testing plans against the past"

    @property
    def address(self) -> tuple[str, str, str]:
        key = compute_key([self.horizon, self.seed, Forecast.revision, "rules"])
        return self.dataset, BACKTESTS, key

    def find_stored_address(self, workspace: Workspace) -> tuple[str, str, str] | None:
        """Return `address` if it holds a result, or else version 1's address, or else None."""
        version_1_key = compute_key([self.horizon, self.seed, _VERSION_1_REVISION])
        addresses = self.address, (self.dataset, BACKTESTS, version_1_key)
        return next((address for address in addresses if workspace.has_result(*address)), None)

    def estimate_cost(self, dataset: Dataset) -> Cost:
        fit = Forecast().cost(dataset)
        seconds_per_venue = 0.05 + 6e-6 * dataset.n_users + 1e-7 * len(dataset.checkins)
        venue_count = min(SAMPLED_VENUE_COUNT, dataset.n_venues)
        return Cost(fit.seconds + venue_count * seconds_per_venue, fit.memory)

    def is_done(self, workspace: Workspace) -> bool:
        return self.find_stored_address(workspace) is not None

    def execute(self, workspace: Workspace, run: Run) -> None:
        run = Run(self.seed, run.threads, run.report)
        backtest_plans(workspace.load_dataset(self.dataset), self.horizon, run, workspace)
