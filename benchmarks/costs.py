"""The cost estimates that pages show, beside the measured CPU seconds and peak memory.

    python -m benchmarks.costs WORKSPACE [DIRECTORY] [--city USERS VENUES CHECKINS] [--only STEP]...

A step is "fit METHOD", "trial METHOD", "attempt METHOD", "recommend METHOD" or "backtest". Each
runs on one thread in a fresh process. A ratio is the estimate over the measurement.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from benchmarks.datasets import find_dataset_files
from lbsn_core.data.synthetic import City
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.trials import Trial
from lbsn_core.io.reading import read
from lbsn_core.methods.registry import create_method
from lbsn_core.services.campaigns import BacktestJob
from lbsn_core.services.datasets import open_workspace_with
from lbsn_core.services.jobs import Job
from lbsn_core.services.models import ModelEntry
from lbsn_core.services.recommendations import RecommendJob
from lbsn_core.services.starter import COMPARED_METHODS
from lbsn_core.services.tuning import AttemptJob
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.cost import GIGABYTE
from lbsn_core.utils.run import Run

DEFAULT_STEPS = (
    *("fit forecast", "backtest", "recommend forecast", "fit geowalk", "attempt geowalk"),
    *(f"trial {name}" for name in COMPARED_METHODS),
)


def create_work(step: str, digest: str) -> Job | Trial:
    if step == "backtest":
        return BacktestJob(dataset=digest)
    kind, name = step.split()
    entry = ModelEntry(create_method(name))
    if kind == "trial":
        return ComparisonSettings(methods=(entry.method,)).list_trials()[0]
    if kind == "recommend":
        method = entry.method.describe()
        return RecommendJob(dataset=digest, method=method, seed=0, model_version="", top=10)
    return AttemptJob.from_entry(entry, digest) if kind == "attempt" else entry.create_job(digest)


def measure_work(work: Job | Trial, root: Path, digest: str) -> tuple[float, float]:
    """Return the CPU seconds of `work`, and the peak memory of this process in bytes."""
    workspace, start = Workspace(root), time.process_time()
    with threadpool_limits(1):
        if isinstance(work, Trial):
            outcome = work.compute_outcome(workspace.load_dataset(digest)).about
            seconds = outcome["fit_seconds"] + outcome["rank_seconds"]
        else:
            work.execute(workspace, Run(threads=1))
            seconds = time.process_time() - start
    return seconds, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


@click.command(help=__doc__)
@click.argument("root", metavar="WORKSPACE", type=Path)
@click.argument("directory", type=click.Path(exists=True, path_type=Path), required=False)
@click.option("--city", type=(int, int, int), default=(300_000, 3, 1_500_000), show_default=True)
@click.option("--only", "steps", multiple=True, default=DEFAULT_STEPS, metavar="STEP")
def main(
    root: Path, directory: Path | None, city: tuple[int, int, int], steps: tuple[str, ...]
) -> None:
    if directory:
        dataset = read(*find_dataset_files(directory).values())
    else:
        dataset = City(users=city[0], venues=city[1], checkins=city[2]).generate_dataset()
    workspace = open_workspace_with(dataset, root)
    print(dataset, flush=True)
    for step in steps:
        work = create_work(step, dataset.digest)
        if isinstance(work, Job) and work.is_done(workspace):
            print(f"{step:20} is already stored in {root}")
            continue
        # A spawned process would inherit this one's peak memory.
        with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
            seconds, memory = pool.submit(measure_work, work, root, dataset.digest).result()
        cost = work.estimate_cost(dataset)
        print(
            f"{step:20} {seconds:7.2f} s, ratio {cost.seconds / seconds:.2f}; "
            f"{memory / GIGABYTE:5.2f} GB, ratio {cost.memory / memory:.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
