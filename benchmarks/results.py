"""Remake the generated tables of docs/results.md: every method on each dataset.

python -m benchmarks.results DIRECTORY... --workspace DIRECTORY [--threads 1] [--estimate]

A directory holds checkins.csv or checkins.csv.gz and, optionally, friends.csv and venues.csv. Each
dataset has a block between markers, named after its directory, and only the given datasets' blocks
are rewritten. Each fit is stored in the workspace, so the same command resumes an interrupted run.
"""

import re
import time
from collections.abc import Sequence
from pathlib import Path

import click
import pandas as pd
from filelock import FileLock
from tabulate import tabulate

from benchmarks.datasets import find_dataset_files
from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.backtest import DEFAULT_DEPTH
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.comparison_result import ComparisonResult
from lbsn_core.evaluation.experiment import ExperimentSettings
from lbsn_core.evaluation.links import LinksSettings
from lbsn_core.evaluation.links_result import LinksResult
from lbsn_core.evaluation.reports import WORSE_MARK
from lbsn_core.io.reading import read
from lbsn_core.methods.presets import PRESETS
from lbsn_core.methods.registry import list_methods
from lbsn_core.services.datasets import open_workspace_with
from lbsn_core.services.experiments import build_settings, run_experiment
from lbsn_core.services.progress import open_run
from lbsn_core.utils.files import write_text

DOCUMENT = Path(__file__).parents[1] / "docs" / "results.md"
# New blocks are inserted before this line, or else at the end of the document.
INSERTION_MARKER = "<!-- end of generated results -->"
PAPER_SAMPLES = (0.1, 0.2, 0.3)


def list_experiments(
    names: Sequence[str], draws: int, repeats: int, trained_repeats: int
) -> list[ExperimentSettings]:
    """Return the comparison of the methods `names`, then their link predictions."""
    trained = [name for name in names if list_methods()[name].has_random_training()]
    paper = PRESETS["link-paper"].select_names(names)
    links = [
        (trained, {"repeats": trained_repeats}),
        ([name for name in names if name not in trained], {"repeats": repeats}),
        (paper, {"repeats": repeats, "sampling": "time"}),
        (paper, {"repeats": repeats, "sample": PAPER_SAMPLES, "sample_of": "checkins"}),
    ]
    return [
        build_settings(ComparisonSettings, names, draws=draws),
        *(
            build_settings(LinksSettings, methods, **options)
            for methods, options in links
            if methods
        ),
    ]


def format_rankings(result: ComparisonResult) -> str:
    """Return the Markdown of the methods × tasks table, with its caption."""
    columns = {}
    for task in result.tasks:
        table = result.table(task).query("metric == 'ndcg'").set_index("method")
        cells = table["mean"].map("{:.3f}".format)
        cells = cells.mask(table["standing"] == "worse", cells + WORSE_MARK)
        columns[task] = cells.mask(table["standing"] == "best", "**" + cells + "**")
    table = pd.DataFrame(columns).loc[result.methods]
    table["Fits"] = result.fits["fits"].astype("str")
    table["Fit (s)"] = result.fits["fit_seconds"].map("{:.2f}".format)
    table["Ranking (s)"] = result.fits["rank_seconds"].map("{:.2f}".format)
    scored = ", ".join(f"{len(result.scored(task)):,} for `{task}`" for task in result.tasks)
    caption = (
        f"NDCG@{DEFAULT_DEPTH}. Bold is the highest, and † is significantly below it. "
        "Times are CPU seconds on one thread. "
        f"{result.protocol} Venues or users scored: {scored}."
    )
    return "\n\n".join([caption, _format_table(table), *dict.fromkeys(result.skipped.values())])


def format_links(results: Sequence[LinksResult]) -> str:
    """Return the Markdown of the methods × samples table, with its caption."""
    parts = []
    for result in results:
        (sampling,), settings = result.samplings, result.record.about["settings"]
        summary = result.summary(sampling).assign(repeats=settings["repeats"])
        kind = "check-ins" if settings["protocol"]["sample_of"] == "checkins" else "pairs"
        column = summary["sample"].map("{:.0%}".format) + f" of {kind}"
        parts.append(summary.assign(column=column + (", time" if sampling == "time" else "")))
    rows = pd.concat(parts, ignore_index=True)
    cells = rows["auc"].map("{:.3f}".format)
    is_best = rows["auc"] == rows.groupby("column")["auc"].transform("max")
    rows["cell"] = cells.mask(is_best, "**" + cells + "**")
    table = rows.pivot(index="method", columns="column", values="cell")[rows["column"].unique()]
    first = rows.drop_duplicates("method").set_index("method").sort_values("auc", ascending=False)
    table = table.loc[first.index].assign(
        **{
            "Samples": first["repeats"].astype("str"),
            "Fit (s)": first["fit_seconds"].map("{:.2f}".format),
        }
    )
    network = results[0].network
    caption = (
        f"Mean AUC in link prediction, by how much is hidden. The link paper's filter leaves "
        f"{network['users']:,} users, {network['venues']:,} venues and {network['checkins']:,} "
        f"check-ins. Standard deviations over samples are at most {first['sd'].max():.3f} in the "
        f"first column, and {rows['sd'].max():.3f} in any."
    )
    return f"{caption}\n\n{_format_table(table)}"


def _format_table(table: pd.DataFrame) -> str:
    rows = table.fillna("").rename(index="`{}`".format).reset_index(names="Method")
    return tabulate(rows.to_numpy(), list(rows), "github", disable_numparse=True)


def replace_block(document: str, name: str, content: str) -> str:
    """Return `document` with `content` between the markers of `name`, adding them if absent."""
    start, end = f"<!-- results: {name} -->", f"<!-- /results: {name} -->"
    block = f"{start}\n\n{content}\n\n{end}"
    if match := re.search(f"{re.escape(start)}.*?{re.escape(end)}", document, re.DOTALL):
        return document[: match.start()] + block + document[match.end() :]
    before, marker, after = document.partition(INSERTION_MARKER)
    separator = "\n" if marker else ""
    return f"{before.rstrip()}\n\n### {name}\n\n{block}\n{separator}{marker}{after}"


def print_estimate(name: str, dataset: Dataset, experiments: Sequence[ExperimentSettings]) -> None:
    rows = [
        (trial.method.name, settings.command, trial.estimate_cost(dataset).seconds)
        for settings in experiments
        for trial in settings.list_trials()
    ]
    table = pd.DataFrame(rows).pivot_table(index=0, columns=1, values=2, aggfunc="sum")
    table.loc["together"] = table.sum()
    print(f"{name}: estimated CPU seconds\n{table.rename_axis(index=None, columns=None).round()}")


@click.command(help=__doc__)
@click.argument(
    "directories", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--workspace", type=click.Path(file_okay=False, path_type=Path), required=True)
@click.option("--document", type=click.Path(exists=True, path_type=Path), default=DOCUMENT)
@click.option("--threads", type=int, help="Fits that run side by side.  [default: all cores]")
@click.option("--method", "methods", multiple=True, help="By default, every method.")
@click.option("--draws", default=5, show_default=True, help="Draws of 200 venues.")
@click.option("--repeats", default=3, show_default=True, help="Link samples at each size.")
@click.option("--trained-repeats", default=3, show_default=True, help="The same, if it trains.")
@click.option("--estimate", is_flag=True, help="Print the estimated cost, and fit nothing.")
def main(
    directories: tuple[Path, ...],
    workspace: Path,
    document: Path,
    threads: int | None,
    methods: tuple[str, ...],
    estimate: bool,
    **counts: int,
) -> None:
    for directory in directories:
        name, start = directory.resolve().name, time.perf_counter()
        dataset = read(*find_dataset_files(directory).values())
        features = dataset.features
        names = [each for each, cls in list_methods().items() if features.issuperset(cls.needs)]
        experiments = list_experiments(
            [each for each in names if each in (methods or names)], **counts
        )
        if estimate:
            print_estimate(name, dataset, experiments)
            continue
        store, records = open_workspace_with(dataset, workspace), []
        for settings in experiments:
            with open_run(0, threads, progress=True) as run:
                records.append(run_experiment(settings, dataset, run, store))
        rankings = format_rankings(ComparisonResult(records[0]))
        links = format_links(list(map(LinksResult, records[1:])))
        with FileLock(workspace / ".results-lock"):  # Other datasets may be running.
            text = document.read_text(encoding="utf-8")
            write_text(document, replace_block(text, name, f"{rankings}\n\n{links}"))
        print(f"{name}: wrote its tables to {document} in {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main()
