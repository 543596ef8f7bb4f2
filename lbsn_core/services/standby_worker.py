"""The entry point of a standby worker, which loads what an attempt needs before it gets a job."""

from contextlib import suppress
from functools import partial

from lbsn_core.data.synthetic import City
from lbsn_core.evaluation.tuning import Validation
from lbsn_core.execution.standby import wait_for_job
from lbsn_core.execution.worker import run_worker
from lbsn_core.methods.registry import DEFAULT_EMBEDDING, create_method, list_methods
from lbsn_core.services.worker import execute_job
from lbsn_core.utils.run import Run


def load_kernels() -> None:
    """Fit and score a small city, which imports the libraries and loads the compiled kernels."""
    list_methods()
    validation = Validation.from_dataset(City(users=40, venues=20, checkins=400).generate_dataset())
    method = create_method(DEFAULT_EMBEDDING, walks_per_node=1, social_weight=1)
    validation.score_model(validation.fit_model(method, Run()), Run())


if __name__ == "__main__":
    with suppress(Exception):  # If the cause affects the job, the job reports it.
        load_kernels()
    if directory := wait_for_job():
        run_worker(directory, partial(execute_job, directory.parents[1]))
