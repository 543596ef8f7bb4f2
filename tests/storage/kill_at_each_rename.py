"""Run an operation on copies of a workspace, each killed at a later point than the one before.

Usage: OPERATION SOURCE OUTPUT_DIRECTORY STEP. For N = 0, STEP, 2 × STEP and so on, copy N gets
SIGKILL just before its N-th checkpoint: the first rename, and then each rename that publishes or
removes something. The last copy is not killed.
Forking shares the imports, which take longer than the operations.
"""

import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

import lbsn
from tests.services.shop import FEBRUARY, PERSON

OPERATIONS = {
    "append": lambda root: lbsn.append("Shop", FEBRUARY.encode(), workspace=root),
    "erase": lambda root: lbsn.erase(PERSON, workspace=root),
}


def run_until_killed(operation, root, kill_index):
    replace, renames, checkpoints = os.replace, itertools.count(), itertools.count()

    def replace_or_die(source, target):
        is_checkpoint = next(renames) == 0 or not Path(target).parent.name.startswith(".")
        if is_checkpoint and next(checkpoints) == kill_index:
            os.kill(os.getpid(), signal.SIGKILL)
        replace(source, target)

    os.replace = replace_or_die
    operation(root)


if __name__ == "__main__":
    name, source, output_directory, step = sys.argv[1:]
    for index in itertools.count(0, int(step)):
        root = shutil.copytree(source, Path(output_directory, f"{index:02}"))
        if not (pid := os.fork()):
            run_until_killed(OPERATIONS[name], root, index)
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])) != -signal.SIGKILL:
            sys.exit(status)
