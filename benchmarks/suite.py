"""Time and peak memory of each step, through the command line and the pages, in one run.

python -m benchmarks.suite [DIRECTORY]... [--synthetic USERS]... [--only STEP]... [--peers OPTIONS]

A directory holds checkins.csv or checkins.csv.gz and, optionally, friends.csv and venues.csv. A
synthetic city has the proportions of all of Gowalla, which is about --synthetic 200000. Each step
is a fresh process, start-up and reading included; its memory is that of all its processes.
"""

import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pandas as pd
import psutil

from benchmarks.datasets import find_dataset_files
from lbsn_core.data.lookup import find_default_venue
from lbsn_core.data.synthetic import City
from lbsn_core.io.reading import read
from lbsn_core.methods.registry import list_methods
from lbsn_core.services.models import ModelEntry
from lbsn_core.storage.workspace import Workspace
from tests.browser.harness import LBSN_COMMAND

PROJECTION_SCRIPT = """
import sys
from lbsn_core.explore.projection import EmbeddingSpace, UmapSettings
from lbsn_core.methods.embedding_model import EmbeddingModel
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.run import Run
workspace, digest = Workspace(sys.argv[1]), sys.argv[2]
vectors = workspace.load_result(digest, "models", sys.argv[3]).arrays["vectors"]
space = EmbeddingSpace(EmbeddingModel(workspace.load_dataset(digest), vectors))
space.project_umap(2, UmapSettings(), Run())
"""


def measure_command(command: list[object], show_output: bool) -> tuple[float, float]:
    """Return the wall seconds of `command`, and the peak memory of its process tree in GB."""
    output = None if show_output else subprocess.DEVNULL
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=output, stderr=output)
    while True:
        with suppress(psutil.Error):
            processes = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in processes))
        with suppress(psutil.TimeoutExpired):
            if process.wait(0.1):
                raise click.ClickException(f"Command failed: {shlex.join(map(str, command))}")
            return time.perf_counter() - start, peak / 1e9


def generate_steps(
    directory: Path, work_directory: Path, peers: str | None, pages: tuple[str, ...]
) -> Iterator[tuple[str, list[object]]]:
    """Yield the name and command of each step for the dataset in `directory`."""
    files = find_dataset_files(directory)
    dataset = read(*files.values())
    data = [arg for kind, path in files.items() if path for arg in (f"--{kind}", path)][1:]
    venue_args = ["--venue", dataset.venues.index[find_default_venue(dataset)]]
    workspace = Workspace(work_directory / "workspace").root
    workspace_args = ["--workspace", workspace]
    digest, features = dataset.digest, dataset.features
    del dataset

    yield "help", [*LBSN_COMMAND, "--help"]
    yield "read", [*LBSN_COMMAND, "inspect", *data]
    rank = [*LBSN_COMMAND, "rank", *data, *venue_args, *workspace_args, "--task", "new-customers"]
    if "friendships" in features:
        rank += ["--task", "propagators"]
    for name, method in list_methods().items():
        if features.issuperset(method.needs):
            yield name, [*rank, "--method", name]
    yield "stored forecast", rank
    campaign = [*LBSN_COMMAND, "campaign", *data, *venue_args, *workspace_args]
    yield "campaign", [*campaign, "--no-backtest"]
    yield "campaign backtest", campaign
    for command in "evaluate", "links":
        yield command, [*LBSN_COMMAND, command, *data, "--method", "nbi", "--method", "cf"]
    model = ModelEntry(list_methods()["plbsn2vec"]()).key
    if Workspace(workspace).has_result(digest, "models", model):
        yield "projection", [sys.executable, "-c", PROJECTION_SCRIPT, workspace, digest, model]
    page_args = [f"--page={name}" for name in pages]
    yield "pages", [sys.executable, "-m", "benchmarks.pages", *data, *workspace_args, *page_args]
    if peers is not None:
        script = Path(__file__).with_name("embeddings.py")
        yield "peers", [sys.executable, script, directory, *shlex.split(peers)]


@click.command(help=__doc__)
@click.argument(
    "directories", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--synthetic", "user_counts", type=int, multiple=True, metavar="USERS")
@click.option("--only", multiple=True, metavar="STEP", help="By default, every step.")
@click.option("--skip", multiple=True, metavar="STEP")
@click.option("--page", "pages", multiple=True, metavar="NAME", help="By default, every page.")
@click.option("--peers", metavar="OPTIONS", help="Also run embeddings.py with these options.")
def main(
    directories: tuple[Path, ...],
    user_counts: tuple[int, ...],
    only: tuple[str, ...],
    skip: tuple[str, ...],
    pages: tuple[str, ...],
    peers: str | None,
) -> None:
    results = {}
    for source in [*directories, *user_counts]:
        with TemporaryDirectory() as name:
            directory = work_directory = Path(name)
            if isinstance(source, Path):
                directory, title = source, source.name
            else:
                title = f"{source:,} users"
                City(users=source, venues=6 * source, checkins=32 * source).write_csv_files(
                    directory
                )
            for step, command in generate_steps(directory, work_directory, peers, pages):
                if step in (only or [step]) and step not in skip:
                    results[title, step] = measure_command(command, step in ("pages", "peers"))
                    seconds, memory = results[title, step]
                    print(f"{title}, {step}: {seconds:.2f} s, {memory:.2f} GB", flush=True)
    table = pd.DataFrame(results, ["seconds", "GB"]).T.unstack(0, sort=False)
    ratios = table["seconds"].div(table["seconds"].iloc[:, 0], axis=0)
    table = pd.concat([table, pd.concat({"ratio": ratios}, axis=1)], axis=1)
    print(table.round(2).to_string(na_rep=""))


if __name__ == "__main__":
    main()
