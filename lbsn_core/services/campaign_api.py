"""The functions of the `lbsn` package that launch and measure campaigns."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from lbsn_core.campaign.outcome import Outcome
from lbsn_core.data.dataset import Dataset
from lbsn_core.services.campaign_cycle import (
    find_launched_campaign,
    open_campaign_store,
    parse_request,
    run_campaign_cycle,
    validate_request,
)
from lbsn_core.services.campaign_store import CampaignStore, validate_campaign_name
from lbsn_core.services.datasets import find_named_version
from lbsn_core.services.options import convert_to_tuple
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.run import Run


def launch_campaign(
    dataset: Dataset | str,
    name: str,
    venue: str | Sequence[str] = (),
    *,
    suppress: str | Sequence[str] = (),
    workspace: Path | str | None = None,
    seed: int = 0,
    threads: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Plan a campaign, freeze its lists under `name`, and return its mailing table.

    The result's `attrs` hold the `dataset` name to append to, and the `sensitivity`.

    Args:
        dataset: A dataset, which is stored as `name` unless the workspace has it, or the name of
            a stored one.
        suppress: Ids or addresses to leave out, beside the dataset's suppression list.
        workspace: A directory; by default, the dashboard's.
        options: Those of `lbsn.campaign`, and `horizon`, `holdout`, `launch_date`, `cooldown` and
            `protect_running`.

    Raises:
        InputError: An id or an option is invalid, or `name` belongs to a different campaign.
    """
    request, name = parse_request(venue=venue, **options), validate_campaign_name(name)
    storage = Workspace(workspace)
    if isinstance(dataset, str):
        store = CampaignStore(storage, find_named_version(storage, dataset))
        dataset = storage.load_dataset(store.entry.digest)
    else:
        validate_request(dataset, request)
        store = open_campaign_store(storage, dataset, name, "Stored by lbsn.launch_campaign")
    result = run_campaign_cycle(
        dataset,
        request,
        Run.from_options(seed, threads),
        store=store,
        name=name,
        suppressed_entries=convert_to_tuple(suppress),
        backtest=False,
    )
    table = result.mailing.table
    table.attrs = {"dataset": store.entry.name, "sensitivity": result.launch.sensitivity}
    return table


def load_mailing(
    name: str, *, dataset: str | None = None, workspace: Path | str | None = None
) -> pd.DataFrame:
    """Return a launched campaign's mailing table, without those who have opted out since.

    `dataset` is needed only if several have a campaign called `name`. Raises `InputError` if no
    launched campaign has that name.
    """
    return find_launched_campaign(Workspace(workspace), name, dataset).build_mailing().table


def load_brief(
    name: str, *, dataset: str | None = None, workspace: Path | str | None = None
) -> str:
    """Return a launched campaign's HTML brief. The rest is as for `load_mailing`."""
    return find_launched_campaign(Workspace(workspace), name, dataset).render_brief()


def measure_campaign(
    name: str,
    *,
    venue: str | None = None,
    dataset: str | None = None,
    workspace: Path | str | None = None,
) -> Outcome:
    """Return who came after a launch, according to the current version of its dataset.

    `venue` is the id that a new venue got when it opened, and is remembered. The other parameters
    and the errors are those of `load_mailing`.
    """
    launched = find_launched_campaign(Workspace(workspace), name, dataset)
    return (launched.set_opened_venue(venue) if venue else launched).measure_outcome()
