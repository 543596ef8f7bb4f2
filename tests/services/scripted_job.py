"""A job that a test controls through files. A worker process imports it."""

import os
import time

from lbsn_core.services.jobs import Job
from lbsn_core.utils.errors import InputError
from tests.services.polling import TIMEOUT_SECONDS


class ScriptedJob(Job):
    """Reports 50% until the file `release` exists, then ends as `outcome` specifies."""

    kind = "scripted"

    outcome: str = "success"
    number: int = 0

    @property
    def title(self):
        return f"Scripted {self.number}"

    def is_done(self, workspace):
        return (workspace.root / f"done-{self.key}").exists()

    def execute(self, workspace, run):
        with (workspace.root / "pids").open("a") as file:
            file.write(f"{os.getpid()}\n")
        deadline = time.monotonic() + 2 * TIMEOUT_SECONDS
        while not (workspace.root / "release").exists() and time.monotonic() < deadline:
            run.report(0.5, "Halfway")
            time.sleep(0.02)
        if self.outcome == "input-error":
            raise InputError("Invalid input.", parameter="number", values=[1])
        if self.outcome == "crash":
            os._exit(1)
        (workspace.root / f"done-{self.key}").touch()
