"""The functions that the `lbsn` package exports. Their names and parameters are stable."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from lbsn_core.campaign.plan import Plan
from lbsn_core.campaign.planner import Planner
from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Model
from lbsn_core.methods.registry import DEFAULT_METHOD, MethodSpec, create_method
from lbsn_core.services.campaigns import Campaign, backtest_plans, parse_campaign_options
from lbsn_core.services.models import fit_model
from lbsn_core.services.options import convert_to_tuple
from lbsn_core.services.progress import Progress, open_run
from lbsn_core.services.sites import compare_sites
from lbsn_core.services.visitor_totals import forecast_visitors


def fit(
    dataset: Dataset,
    method: MethodSpec = DEFAULT_METHOD,
    *,
    seed: int = 0,
    threads: int | None = None,
    workspace: Path | str | None = None,
    progress: Progress = False,
    **parameters: Any,
) -> Model:
    """Fit a method to a dataset.

    Args:
        method: A name, a `Method`, or {"method": name, parameter: value, ...}.
        threads: Cores to use; all by default.
        workspace: A directory in which a trained model is stored and reused.
        progress: True for a bar on standard error, or a function of a fraction and a message.
        parameters: The method's own, as in `lbsn rank --help`.

    Raises:
        InputError: The method or a parameter is invalid, or the dataset lacks a feature.
    """
    with open_run(seed, threads, progress) as run:
        return fit_model(dataset, create_method(method, **parameters), run, workspace)


def visitors(
    model: Model, venue: str | Sequence[str] = (), *, progress: Progress = False
) -> pd.DataFrame:
    """Return each venue's expected visitors and 80% interval, with the columns of `lbsn visitors`.

    `attrs["notices"]` of the result lists sentences on any gap or unusual recent pace.

    Args:
        model: A fitted `forecast`.
        venue: One or more ids; by default, every venue with a check-in.
        progress: As for `fit`.

    Raises:
        InputError: `model` is not a forecast, the dataset has no times, or a venue is unknown.
    """
    with open_run(0, None, progress) as run:
        return forecast_visitors(model, convert_to_tuple(venue), run)


def campaign(
    model: Model, venue: str | Sequence[str] = (), *, seed: int = 0, **options: Any
) -> Plan:
    """Plan a campaign with a fitted `forecast`.

    Args:
        venue: A venue's id, or a chain's ids. For a new venue, give `lat`, `lon` and `category`,
            and optionally other candidates and the chain's stores, as for `sites`.
        options: `team_size`, `budget`, `base_cost`, `cost_per_follower`, `invites`, and the user
            ids `pin`, `invite` and `exclude` (or `pinned`, `invited` and `excluded`).

    Raises:
        InputError: `model` is not a forecast, or an id or an option is invalid.
    """
    return Planner(model, seed).create_plan(*parse_campaign_options(venue=venue, **options))


def sites(dataset: Dataset, site: Any = (), **options: Any) -> pd.DataFrame:
    """Return observed facts about candidate sites for a new venue, as `lbsn sites` does.

    Args:
        site: One or more sites, each as (lat, lon), (lat, lon, name) or "LAT,LON,NAME"; or a
            DataFrame with `lat`, `lon` and optionally `name`.
        options: `category`, the venue ids `store` of the chain, `radius` (km) and `active_days`.

    Raises:
        InputError: The dataset has no coordinates, or a site or an option is invalid.
    """
    return compare_sites(dataset, site=site, **options).table


def brief(plan: Plan, *, backtest: bool = True, seed: int = 0, progress: Progress = False) -> str:
    """Return the plan as self-contained HTML. With `backtest`, a second forecast is fitted."""
    dataset = plan.probabilities.dataset
    with open_run(seed, None, progress) as run:
        report = backtest_plans(dataset, plan.horizon_days, run) if backtest else None
    return Campaign(plan, report).render_brief()
