"""A synthetic shop's files and workspace, and the three interfaces, for features.py."""

import os
import shlex
import subprocess
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from streamlit.testing.v1 import AppTest

import lbsn
from lbsn_core.data.synthetic import City
from lbsn_core.evaluation.trials import get_cpu_seconds
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.resources import APP_DIRECTORY
from tests.browser.harness import LBSN_COMMAND

NAME = "Shop"
TABLE_NAMES = "till", "friends", "venues", "members"


class Shop:
    """The files and the stored dataset of a city of `factor` times the sample's size.

    They are kept in `directory`, with the models that are fitted in `root`.
    """

    def __init__(self, directory: Path, factor: int) -> None:
        self.directory, self.root = directory, directory / "workspace"
        self.files = [directory / f"{name}.csv" for name in TABLE_NAMES]
        self.next_month = directory / "next-month.csv"
        workspace = lbsn.Workspace(self.root)
        if NAME not in workspace.list_datasets()["name"].tolist():
            self._write_files(factor)
            workspace.save_dataset(lbsn.read(*self.files), NAME)
        self.dataset = workspace.open_dataset(NAME)
        self.users, self.venues = list(self.dataset.users.index), list(self.dataset.venues.index)
        by_visitors = np.argsort(-self.dataset.visitor_counts, kind="stable")
        self.top_venues = list(self.dataset.venues.index[by_visitors[:100]])

    @cached_property
    def forecast(self) -> lbsn.Model:
        return lbsn.fit(self.dataset, threads=1, workspace=self.root)

    @cached_property
    def scores_file(self) -> Path:
        """Random scores of 100 target venues for every user of the default split."""
        path = self.directory / "scores.csv"
        if not path.exists():
            split = lbsn.split(self.dataset)
            levels = split.train["user"].unique(), split.targets["venue"][:100]
            table = pd.MultiIndex.from_product(levels, names=["user", "venue"]).to_frame()
            table["score"] = np.random.default_rng(0).random(len(table)).round(6)
            table.to_csv(path, index=False)
        return path

    def _write_files(self, factor: int) -> None:
        """Write a till export with two lines per receipt, the next 4 weeks, and the tables."""
        sizes = {name: factor * getattr(City(), name) for name in ("users", "venues", "checkins")}
        tables, rng = City(**sizes).generate_tables(extra_weeks=4), np.random.default_rng(0)
        checkins = tables["checkins"].drop(columns="utc_offset").rename_axis("receipt")
        for path, rows in (
            (self.files[0], checkins[: sizes["checkins"]]),
            (self.next_month, checkins[sizes["checkins"] :]),
        ):
            lines = rows.loc[rows.index.repeat(2)].sort_values("time", kind="stable")
            lines.assign(amount=rng.lognormal(2, 0.6, len(lines)).round(2)).to_csv(path)
        tables["friends"].to_csv(self.files[1], index=False)
        tables["venues"].to_csv(self.files[2])
        ids = pd.Series(checkins["user"].unique())
        members = {"user": ids, "name": "Member " + ids, "email": ids + "@example.org"}
        members["consent"] = rng.choice(["yes", "no"], len(ids), p=[0.9, 0.1])
        pd.DataFrame(members).to_csv(self.files[3], index=False)


class Session:
    """Runs and times commands and pages on the copy of the shop's workspace in `directory`."""

    def __init__(self, shop: Shop, directory: Path) -> None:
        self.shop, self.directory, self.root = shop, directory, directory / "workspace"
        os.environ["LBSN_WORKSPACE"] = str(self.root)
        self.restart_timer()

    def restart_timer(self) -> None:
        self._start = get_cpu_seconds()

    def get_elapsed_seconds(self) -> float:
        """Return the CPU seconds of this process and its finished children since the restart."""
        return get_cpu_seconds() - self._start

    def run_command(self, text: str, *arguments: object) -> None:
        """Run `lbsn` with the words of `text`, in which DATA is the stored dataset."""
        words = shlex.split(text.replace("DATA", f"workspace:{NAME}"))
        command = [*LBSN_COMMAND, *words, *map(str, arguments)]
        result = subprocess.run(command, cwd=self.directory, capture_output=True, check=False)
        if result.returncode:
            raise RuntimeError(result.stderr.decode())

    def open_page(self, page: str, **query_params: Any) -> AppTest:
        """Run `page` with empty caches."""
        digest = Workspace(self.root).find_dataset(NAME).digest
        app = AppTest.from_file(APP_DIRECTORY / f"pages/{page}.py", default_timeout=3600)
        if page == "data" and "tab" in query_params:  # As `selection.scope_key` names it.
            query_params[f"tab-{digest[-6:]}"] = query_params.pop("tab")
        app.query_params.update(dataset=digest, **query_params)
        return run_app(app)

    def click(self, app: AppTest, label: str) -> None:
        """Click the last button whose label starts with `label`, and wait for any job."""
        buttons = [button for button in app.button if button.label.startswith(label)]
        if not buttons:
            raise RuntimeError(f"No {label!r} among {[button.label for button in app.button]}.")
        buttons[-1].click()
        earlier_children = set(psutil.Process().children())  # Such as a resource tracker.
        run_app(app)
        if workers := set(psutil.Process().children()) - earlier_children:
            psutil.wait_procs(workers)
            run_app(app)


def run_app(app: AppTest) -> AppTest:
    """Run `app`. Raise `RuntimeError` if it shows an exception or an error."""
    app.run()
    if failures := [*app.exception, *app.error]:
        raise RuntimeError(failures[0].value)
    return app


def upload_files(app: AppTest, paths: list[Path], index: int = 0) -> None:
    """Put `paths` in the uploader with this `index`, and run `app`."""
    app.file_uploader[index].set_value([(p.name, p.read_bytes(), "text/csv") for p in paths])
    run_app(app)
