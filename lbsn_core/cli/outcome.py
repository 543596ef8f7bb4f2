"""`lbsn outcome`."""

import json
from pathlib import Path

import click

from lbsn_core.campaign import outcome_findings
from lbsn_core.campaign.mailing import Mailing
from lbsn_core.campaign.outcome import Outcome
from lbsn_core.cli.data_options import store_option
from lbsn_core.cli.options import OutputPath, convert_to_json_rows
from lbsn_core.io.csv_export import encode_csv, format_csv, format_xlsx
from lbsn_core.services.campaign_cycle import find_launched_campaign
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.files import write_atomic, write_text
from lbsn_core.utils.formatting import replace_control_characters

mailing_option = click.option(
    "--mailing",
    "mailing_path",
    type=OutputPath(),
    help="Write one row per person to contact here, as CSV or, for a .xlsx name, for Excel.",
)
brief_option = click.option(
    "--brief", type=OutputPath(), help="Write the HTML brief for the venue's owner here."
)


@click.command("outcome")
@click.argument("name")
@click.option("--dataset", metavar="NAME", help="The campaign's dataset, if the name is ambiguous.")
@click.option("--venue", metavar="ID", help="The id that a new venue got when it opened.")
@mailing_option
@brief_option
@click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON.")
@store_option
def command(
    name: str,
    dataset: str | None,
    venue: str | None,
    mailing_path: Path | None,
    brief: Path | None,
    as_json: bool,
    workspace: Path | None,
) -> None:
    """Show who came after the campaign NAME, which lbsn campaign --save or the page launched."""
    launched = find_launched_campaign(Workspace(workspace), name, dataset)
    if venue:
        launched = launched.set_opened_venue(venue)
    if mailing_path:
        write_mailing(mailing_path, launched.build_mailing())
    if brief:
        write_text(brief, launched.render_brief())
    outcome = launched.measure_outcome()
    if not as_json:
        write_text(None, _format_text(launched.saved.name, outcome))
        return
    content = {
        "name": launched.saved.name,
        "dataset": launched.store.entry.name,
        "status": launched.saved.get_status(launched.dataset),
        **outcome.describe_figures(),
        "groups": convert_to_json_rows(outcome.tabulate()),
        "lists": convert_to_json_rows(outcome.tabulate("list")),
        "venues": convert_to_json_rows(outcome.tabulate("venue")),
        "findings": _list_findings(outcome),
    }
    write_text(None, json.dumps(content, indent=1) + "\n")


def write_mailing(path: Path, mailing: Mailing) -> None:
    """Write `mailing` in the format of the suffix of `path`, and its size to standard error."""
    if str(path) == "-":
        write_text(None, format_csv(mailing.table))
    elif path.suffix.lower() == ".xlsx":
        write_atomic(path, format_xlsx(mailing.table))
    else:
        write_atomic(path, encode_csv(format_csv(mailing.table)))
    click.echo(mailing.describe(), err=True)


def format_sections(sections: list[list[str]]) -> str:
    """Return the non-empty lists of lines as paragraphs that are safe to print to a terminal."""
    paragraphs = ["\n".join(map(replace_control_characters, lines)) for lines in sections if lines]
    return "\n\n".join(paragraphs) + "\n"


def _list_findings(outcome: Outcome) -> list[str]:
    findings = [outcome_findings.describe_coverage(outcome)]
    if outcome.has_results:
        verdict = outcome_findings.describe_verdict(outcome)
        return [*findings, verdict, *outcome_findings.list_findings(outcome)]
    if outcome.awaits_venue:
        findings.append("Once the new venue has check-ins, give its id with --venue.")
    return findings


def _format_text(name: str, outcome: Outcome) -> str:
    sections = [[name, *_list_findings(outcome)]]
    if outcome.has_results:
        has_stores = len(outcome.launch.venue_labels) > 1
        for keys in [(), ("list",), ("venue",)][: 2 + has_stores]:
            cells = outcome_findings.format_outcome_cells(outcome, *keys)
            sections.append(cells.to_string(index=False).splitlines())
    sections.append([outcome_findings.describe_sensitivity(outcome.launch.sensitivity)])
    return format_sections(sections)
