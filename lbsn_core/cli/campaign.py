"""`lbsn campaign`."""

import json
import shlex
import sys
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import click
import pandas as pd
from tqdm import tqdm

from lbsn_core.campaign import findings, outcome_findings, verdicts
from lbsn_core.campaign.backtest import BacktestReport
from lbsn_core.campaign.launch import LaunchSettings
from lbsn_core.campaign.plan import CAVEAT
from lbsn_core.campaign.request import Goals, Target
from lbsn_core.cli.data_options import add_data_options, get_workspace_source
from lbsn_core.cli.options import (
    OutputPath,
    add_parameter_options,
    add_run_options,
    convert_to_json_rows,
    reject_input_overwrite,
    workspace_option,
)
from lbsn_core.cli.outcome import brief_option, format_sections, mailing_option, write_mailing
from lbsn_core.cli.sites import describe_sites, format_sites, site_option, store_option
from lbsn_core.data.dataset import Dataset
from lbsn_core.io.csv_export import format_csv
from lbsn_core.io.sample import SAMPLE_NAME
from lbsn_core.services.campaign_cycle import (
    CampaignRun,
    open_campaign_store,
    parse_request,
    run_campaign_cycle,
    validate_request,
)
from lbsn_core.services.campaign_store import CampaignStore, validate_campaign_name
from lbsn_core.services.datasets import open_workspace_with
from lbsn_core.services.suppression import collect_exclusions
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.files import write_text
from lbsn_core.utils.formatting import replace_control_characters
from lbsn_core.utils.run import Run

_MAX_PRINTED_PER_STORE = 3
_SENDING_PARAMETERS = [each for each in LaunchSettings.parameters() if each.name != "launch_date"]


@click.command("campaign")
@add_data_options
@click.option("--venue", "venues", multiple=True, metavar="ID", help="Repeat it for a chain.")
@add_parameter_options("location", Target.parameters())
@site_option
@store_option
@add_parameter_options("limits", Goals.parameters())
@click.option("--pin", "pinned", multiple=True, metavar="ID", help="A user to keep on the team.")
@click.option("--invite", "invited", multiple=True, metavar="ID", help="A user to invite anyway.")
@click.option("--exclude", "excluded", multiple=True, metavar="ID", help="A user to leave out.")
@click.option(
    "--exclude-list",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A file of ids or contact addresses to leave out. Unknown ones are allowed.",
)
@add_parameter_options("sending", _SENDING_PARAMETERS)
@click.option(
    "--launch-date",
    type=click.DateTime(["%Y-%m-%d"]),
    help="The first day on which visits count.  [default: where the data ends]",
)
@click.option("--save", "name", metavar="NAME", help="Launch: freeze the lists for lbsn outcome.")
@mailing_option
@click.option("--horizon", type=float, help="Days to look ahead.  [default: a quarter of the span]")
@click.option(
    "--backtest/--no-backtest", default=True, help="Test plans against the past, given times."
)
@click.option("--out", type=OutputPath(), help="Write every list as CSV here.")
@brief_option
@click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON.")
@workspace_option
@add_run_options
def command(
    dataset: Dataset,
    venues: tuple[str, ...],
    location: dict[str, Any],
    limits: dict[str, Any],
    exclude_list: Path | None,
    sending: dict[str, Any],
    launch_date: datetime | None,
    name: str | None,
    mailing_path: Path | None,
    horizon: float | None,
    backtest: bool,
    out: Path | None,
    brief: Path | None,
    as_json: bool,
    workspace: Path | None,
    run: Run,
    **repeated_options: Any,
) -> None:
    """Plan whom to recruit and invite for a venue, a chain, or a new venue at --lat and --lon."""
    options = location | limits | sending | repeated_options
    request = parse_request(
        horizon, venues=venues, launch_date=launch_date and launch_date.date(), **options
    )
    reject_input_overwrite([exclude_list])
    entries = collect_exclusions((), exclude_list)
    validate_request(dataset, request)
    name = None if name is None else validate_campaign_name(name)
    store = _open_store(dataset, workspace, is_required=name is not None)
    result = run_campaign_cycle(
        dataset, request, run, store=store, name=name, suppressed_entries=entries, backtest=backtest
    )
    if out:
        write_text(out, format_csv(result.people))
    if brief:
        write_text(brief, result.render_brief())
    write_text(None, _format_json(result) if as_json else _format_text(result))
    with tqdm.external_write_mode(sys.stderr):  # Clears the progress bar's line.
        if mailing_path:
            write_mailing(mailing_path, result.mailing)
        for notice in _list_notices(result):
            click.echo(replace_control_characters(notice), err=True)


def _open_store(dataset: Dataset, root: Path | None, is_required: bool) -> CampaignStore | None:
    """Return the campaigns of DATA. Unless `is_required`, files without a workspace have none."""
    if source := get_workspace_source():
        return CampaignStore(*source)
    if is_required:
        argument = click.get_current_context().params["checkins"]
        file_name = Path(argument).name
        name = SAMPLE_NAME if argument == "sample" else file_name.split(".")[0].strip() or "Data"
        return open_campaign_store(Workspace(root), dataset, name, file_name)
    workspace = open_workspace_with(dataset, root)
    entry = workspace and workspace.find_version(dataset.digest)
    return CampaignStore(workspace, entry) if workspace and entry else None


def _list_notices(result: CampaignRun) -> list[str]:
    """Return what was stored, and the commands that continue the cycle."""
    if not (launched := result.launched):
        reminder = "The control group is not stored, so it cannot be measured. Add --save NAME."
        return [reminder] if result.launch.control_users else []
    name, dataset_name = shlex.quote(launched.saved.name), shlex.quote(launched.store.entry.name)
    state = "was launched before, and keeps its lists" if result.is_repeat else "is launched"
    notices = [f"The campaign {name} {state}. Its data is stored as workspace:{dataset_name}."]
    notices.append(outcome_findings.describe_window(result.launch))
    if result.launch.window.days:
        notices.append(f"Later, run: lbsn append {dataset_name} NEWER.csv && lbsn outcome {name}")
    return notices


def _format_text(result: CampaignRun) -> str:
    campaign, control_users = result.campaign, result.launch.control_users
    plan, report = campaign.plan, campaign.report

    def format_people(people: pd.DataFrame) -> list[str]:
        lines, mailed = [], people[people["user"].isin(result.mailing.table["user"])]
        shown = (
            mailed.groupby("venue").head(_MAX_PRINTED_PER_STORE)
            if plan.target.per_venue
            else mailed
        )
        for row in shown.itertuples():
            store = f" ({row.venue})" if plan.target.per_venue else ""
            lines.append(f"{row.rank:4}. {row.user}{store}  {row.reasons}")
        if hidden_count := len(mailed) - len(shown):
            lines.append(f"      and {hidden_count:,} more, in --out and --mailing.")
        if control_count := people["user"].isin(control_users).sum():
            lines.append(f"      Not shown: {control_count:,} in the control group.")
        return lines

    sections = [
        [plan.probabilities.name, findings.describe_target(plan), findings.describe_goals(plan)],
        [findings.describe_lists(plan), findings.format_headline(plan), CAVEAT],
        [f"Note: {notice}" for notice in [*plan.notices, *plan.omissions.describe()]],
        format_sites(plan.sites) if plan.sites else [],
        ["Whom to recruit", findings.describe_team(plan), *format_people(plan.team)],
    ]
    for kind, people in plan.invitees.items():
        sections.append([findings.describe_invitees(plan, kind), *format_people(people)])
    sections.append(findings.describe_economics(plan))
    if control_users or result.launched:
        sensitivity = outcome_findings.describe_sensitivity(result.launch.sensitivity)
        sections.append(["What it can show", sensitivity])
    if report and not plan.probabilities.has_history:
        sections.append(["How far to trust it", verdicts.describe_openings(report)])
        sections.append(_format_rules(report.opening_totals) if report.opening_count else [])
    elif report:
        sections.append(["How far to trust it", verdicts.describe_backtest(report)])
        if (outcomes := campaign.past_outcomes) is not None:
            sections.append(["This plan, tried on the past", *verdicts.describe_outcomes(outcomes)])
        heading = f"The standard plan, summed over {report.venue_count} venues"
        sections.append([heading, *verdicts.describe_outcomes(report.totals)])
        sections.append(_format_rules(report.totals))
    return format_sections(sections)


def _format_rules(outcomes: pd.DataFrame) -> list[str]:
    cells = verdicts.tabulate_rules(outcomes).astype("str").fillna("")
    return cells.to_string(index=False).splitlines()


def _format_json(result: CampaignRun) -> str:
    campaign, launch = result.campaign, result.launch
    plan, report = campaign.plan, campaign.report
    content = {
        "caveat": CAVEAT,
        "horizon_days": plan.horizon_days,
        "expected_visitors": plan.expected_visitors,
        "expected_newcomers": plan.expected_newcomers,
        "totals": {name: asdict(total) for name, total in plan.totals.items()},
        "notices": plan.notices,
        "site_comparison": plan.sites and describe_sites(plan.sites),
        "left_out": plan.omissions.counts,
        "launch": {
            "name": result.launched and result.launched.saved.name,
            "start": launch.window.start.isoformat() if launch.window.days else None,
            "mailed": len(result.mailing.table),
            "control": launch.sensitivity.control_count,
            "detectable_effect": launch.sensitivity.uplift,
            "too_small": launch.sensitivity.is_too_small,
        },
        "people": convert_to_json_rows(result.people),
        "stores": convert_to_json_rows(plan.store_totals.reset_index()),
        "economics": convert_to_json_rows(plan.economics),
        "teams": convert_to_json_rows(plan.team_totals.reset_index()),
        "traits": convert_to_json_rows(plan.traits),
        "elsewhere": convert_to_json_rows(plan.profile.covisited_venues),
        "competitors": convert_to_json_rows(plan.profile.competitors),
        "partners": convert_to_json_rows(plan.profile.partners),
        "backtest": report
        and {
            "cutoff": report.cutoff.isoformat(),
            "days": report.backtest.split.days,
            "this_plan": convert_to_json_rows(campaign.past_outcomes),
            "venues": report.venue_count,
            "totals": convert_to_json_rows(report.totals),
            "verdicts": convert_to_json_rows(verdicts.find_strongest_rules(report.totals)),
            "calibration": convert_to_json_rows(report.calibration),
            "openings": _describe_openings(report),
        },
    }
    return json.dumps(content, indent=1) + "\n"


def _describe_openings(report: BacktestReport) -> dict[str, Any]:
    return {
        "venues": report.opening_count,
        "visitors": report.opening_visitor_count,
        "totals": convert_to_json_rows(report.opening_totals),
        "verdicts": convert_to_json_rows(verdicts.find_strongest_rules(report.opening_totals)),
    }
