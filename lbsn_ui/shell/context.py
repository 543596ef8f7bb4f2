"""The `Page` object that `open_page` yields, and its caches."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import streamlit as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.suppression import Suppression, find_suppressed_users
from lbsn_core.methods.base import Method
from lbsn_core.methods.registry import list_methods
from lbsn_core.services import visitors
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.runs import RunRepository
from lbsn_core.services.suppression import get_revision, load_entries
from lbsn_core.storage.erasure import ERASED_FILE
from lbsn_core.storage.withdrawals import list_withdrawal_revisions
from lbsn_core.storage.workspace import DatasetEntry, Workspace

_erasure_times: dict[Path, int] = {}


class EmptyState(Exception):  # noqa: N818
    """Raise to end a page, in place of `st.stop`. Its Markdown message says what to do next."""


@dataclass
class Page:
    """The workspace and the selected dataset (`entry`) of one run of a page's script."""

    workspace: Workspace
    entry: DatasetEntry
    is_sample: bool
    is_visitor: bool  # The workspace is temporary and has quotas.
    is_showing_progress: bool = False  # This run has shown a job that it waits for.
    displayed_job_keys: set[str] = field(default_factory=set)

    @property
    def methods(self) -> dict[str, type[Method]]:
        """The method classes, by name, whose required features the dataset has."""
        features = self.dataset.features
        return {name: cls for name, cls in list_methods().items() if features.issuperset(cls.needs)}

    @cached_property
    def jobs(self) -> WorkspaceJobs:
        return WorkspaceJobs(self.workspace, visitors.get_job_quota() if self.is_visitor else None)

    @property
    def runs(self) -> RunRepository:
        return RunRepository(self.workspace, self.entry.digest)

    @cached_property
    def dataset(self) -> Dataset:
        return _load_dataset(str(self.workspace.root), self.entry.digest, self._withdrawal_key)

    @cached_property
    def _withdrawal_key(self) -> str:
        """Part of every cache key, because cached datasets, models and lists hold withdrawals."""
        return " ".join(list_withdrawal_revisions(self.workspace.root))

    @cached_property
    def suppressed_entries(self) -> tuple[str, ...]:
        """The ids and addresses on the dataset's suppression list."""
        load = partial(load_entries, self.workspace, self.entry.key)
        revision = self.suppression_revision
        return self.get_cached(("suppressed entries", revision), load) if revision else load()

    @cached_property
    def suppression(self) -> Suppression:
        """The users whom no list may name for contact."""
        entries = self.suppressed_entries
        return self.get_cached(
            ("suppression", self.suppression_revision),
            lambda: find_suppressed_users(self.dataset, entries),
        )

    @cached_property
    def suppression_revision(self) -> str | None:
        return get_revision(self.workspace, self.entry.key)

    def get_cached[T](
        self, key: str | tuple[Hashable, ...], compute: Callable[[], T], *, large: bool = False
    ) -> T:
        """Return `compute()`, cached by workspace, dataset and `key`. Do not mutate the result.

        `key` is a name that is unique in the dashboard, or that name followed by every value that
        the result depends on. Fewer `large` results, such as models, are kept.
        """
        cache_key = str(self.workspace.root), self.entry.digest, self._withdrawal_key, repr(key)
        return (_get_large_entry if large else _get_entry)(cache_key, compute)


def clear_caches_after_erasure(workspace: Workspace) -> None:
    """Drop cached datasets and results if any process has erased someone since the last call."""
    path = workspace.root / ERASED_FILE
    if path.exists() and _erasure_times.get(path) != (modified := path.stat().st_mtime_ns):
        _erasure_times[path] = modified
        for cache in _load_dataset, _get_entry, _get_large_entry:
            cache.clear()


@st.cache_resource(max_entries=12, ttl="1h", show_spinner="Opening the dataset")
def _load_dataset(root: str, digest: str, withdrawal_key: str) -> Dataset:
    return Workspace(root).load_dataset(digest)


@st.cache_resource(max_entries=128, ttl="1h", show_spinner=False)
def _get_entry(key: tuple[str, ...], _compute: Callable[[], Any]) -> Any:
    return _compute()


@st.cache_resource(max_entries=16, ttl="1h", show_spinner="Opening the model")
def _get_large_entry(key: tuple[str, ...], _compute: Callable[[], Any]) -> Any:
    return _compute()
