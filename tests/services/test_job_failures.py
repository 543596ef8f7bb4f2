from lbsn_core.execution.job_queue import write_progress
from lbsn_core.services.job_failures import dismiss_resolved_failures
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.models import TrainJob
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.json_files import ABOUT_FILE, write_json
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset


def store_status(jobs, job, state, title):
    directory = jobs.directory / job.key
    directory.mkdir()
    write_progress(directory, state, 0, "")
    about = {"title": title, "class": "lbsn_core.services.models:TrainJob", "pid": 2**22 + 1}
    write_json(directory / ABOUT_FILE, job.describe() | about)


def test_failure_is_dismissed_once_its_result_exists_or_a_retry_is_done(tmp_path):
    workspace = Workspace(tmp_path)
    digest = workspace.add_dataset(make_random_dataset(), "Shop").digest
    jobs = WorkspaceJobs(workspace)
    stored, retried, unresolved, retry = (
        TrainJob(dataset=digest, method={"method": "ease"}, seed=seed) for seed in range(4)
    )
    for job, title in (stored, "A"), (retried, "B"), (unresolved, "C"):
        store_status(jobs, job, "failed", title)
    assert len(dismiss_resolved_failures(jobs)) == 3
    stored.execute(workspace, Run())
    store_status(jobs, retry, "done", "B")
    dismiss_resolved_failures(jobs)
    assert {status.key for status in jobs.list_statuses()} == {unresolved.key, retry.key}
