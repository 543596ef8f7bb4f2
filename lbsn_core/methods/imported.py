"""Scores and vectors that were computed elsewhere, as methods that are keyed by their content."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from pydantic import Field, PrivateAttr, field_validator

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Method, Model
from lbsn_core.methods.embedding_model import EmbeddingModel
from lbsn_core.utils.arrays import Arrays, Floats, Indices, Mask
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import MAX_SEED, Run

MAX_LABEL_LENGTH = 40
_BELOW_ANY_COSINE = -1.001


@dataclass(frozen=True)
class _Tables:
    """Excluded from comparisons, since `ImportedMethod.contents` identifies them."""

    items: tuple[pd.DataFrame, ...] = field(default=(), compare=False)


class ImportedMethod(Method):
    """The results of one or more fits of an external model. `list_methods` omits its subclasses.

    The tables are private state: they are pickled with the instance but not described, so an
    instance that is rebuilt from `describe` needs `with_tables`.

    Attributes:
        label: The user's name for the model.
        contents: The hash of each fit's table.
        trained_on: The digest of each fit's training set.
        first_seed: The seed that selects the first table. Each next seed selects the next table.
    """

    label: str
    contents: tuple[str, ...] = ()
    trained_on: tuple[str, ...] = ()
    first_seed: int = Field(default=0, ge=0, le=MAX_SEED)
    _tables: _Tables = PrivateAttr(default=_Tables())

    @field_validator("label")
    @classmethod
    def _normalise_label(cls, label: str) -> str:
        if not 0 < len(label := " ".join(label.split())) <= MAX_LABEL_LENGTH:
            raise ValueError(f"A model's name must have 1 to {MAX_LABEL_LENGTH} characters.")
        return label

    @property
    def tables(self) -> tuple[pd.DataFrame, ...]:
        """A table for each fit, as `read_scores` or `read_vectors` returns. Empty if not loaded."""
        return self._tables.items

    def with_tables(self, tables: Sequence[pd.DataFrame]) -> Self:
        """Return a copy that holds `tables`, whose hashes are `contents`."""
        copy = self.model_copy()
        copy._tables = _Tables(tuple(tables))
        return copy

    def has_random_training(self) -> bool:  # type: ignore[override]
        """Return whether there are several fits. A single one is taken to be deterministic."""
        return len(self.contents) > 1

    def _select_table(self, seed: int) -> pd.DataFrame:
        if not self.tables:
            raise InputError(f"The imported results of {self.label!r} are not loaded.")
        return self.tables[(seed - self.first_seed) % (MAX_SEED + 1) % len(self.tables)]


class ImportedScores(ImportedMethod):
    name = "imported-scores"
    title = "Imported scores"
    summary = "Scores of user-venue pairs from a model of your own."

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return self.fit(dataset)

    def fit(self, dataset: Dataset, run: Run | None = None) -> Model:
        """Return the model of the table that `run.seed` selects. Nothing is learned or stored."""
        return ScoreTableModel(dataset, self._select_table(run.seed if run else self.first_seed))


class ImportedVectors(ImportedMethod):
    name = "imported-vectors"
    title = "Imported vectors"
    summary = "User and venue vectors from a model of your own, scored by their cosine."
    family = "embedding"

    def learn(self, dataset: Dataset, run: Run) -> Arrays:
        table = self._select_table(run.seed)
        users, venues = _find_indices(dataset, table)
        nodes = np.where(venues >= 0, venues + dataset.n_users, users)
        values = table.drop(columns=["user", "venue"]).to_numpy(np.float32)
        vectors = np.zeros((dataset.n_users + dataset.n_venues, values.shape[1]), np.float32)
        vectors[nodes[nodes >= 0]] = values[nodes >= 0]
        return {"vectors": vectors}

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return VectorTableModel(dataset, learned["vectors"])


class ImportedModel(Model):
    """A model that gives its missing pairs the lowest score, and counts those that are requested.

    Attributes:
        requested_count, missing_count: Totals over all calls of `scores` and `pair_scores`.
    """

    scores_unvisited_venues = True
    requested_count = missing_count = 0

    def _count_pairs(self, is_missing: Mask) -> None:
        self.requested_count += is_missing.size
        self.missing_count += int(np.count_nonzero(is_missing))


class ScoreTableModel(ImportedModel):
    """Looks scores up in a table. A missing pair scores 0 if all others are positive."""

    def __init__(self, dataset: Dataset, table: pd.DataFrame) -> None:
        super().__init__(dataset)
        users, venues = _find_indices(dataset, table)
        is_known = (users >= 0) & (venues >= 0)
        values = table["score"].to_numpy()[is_known]
        # As high as possible, because propagator scores sum it over followers.
        lowest, limits = values.min(initial=1), np.finfo(values.dtype)
        fill = min(0, lowest - max(abs(lowest) * 2 * limits.eps, limits.tiny))
        self._values = np.insert(values, 0, fill)
        # Each entry is an index into `_values`, so the implicit zeros select `fill`.
        self._by_venue = sp.csr_array(
            (np.arange(1, len(values) + 1, dtype=np.uint32), (venues[is_known], users[is_known])),
            shape=(dataset.n_venues, dataset.n_users),
        )

    @cached_property
    def _by_user(self) -> sp.csr_array:
        return self._by_venue.T.tocsr()

    def scores(self, users: Indices, venues: Indices) -> Floats:
        if len(users) < len(venues):
            return self._look_up_scores(self._by_user[users].toarray()[:, venues])
        return self._look_up_scores(self._by_venue[venues].toarray()[:, users].T)

    def pair_scores(self, users: Indices, venues: Indices) -> Floats:
        return self._look_up_scores(self._by_venue[venues, users] if len(users) else users)

    def _look_up_scores(self, indices: Indices) -> Floats:
        self._count_pairs(indices == 0)
        return self._values[indices]


class VectorTableModel(EmbeddingModel, ImportedModel):
    """Cosines. A pair is missing if its user or its venue has no vector, or a zero vector."""

    @cached_property
    def _is_absent(self) -> list[Mask]:
        return [~self.user_vectors.any(axis=1), ~self.venue_vectors.any(axis=1)]

    def scores(self, users: Indices, venues: Indices) -> Floats:
        return self._fill_missing(super().scores(users, venues), users[:, None], venues)

    def pair_scores(self, users: Indices, venues: Indices) -> Floats:
        return self._fill_missing(super().pair_scores(users, venues), users, venues)

    def _fill_missing(self, cosines: Floats, users: Indices, venues: Indices) -> Floats:
        is_missing = self._is_absent[0][users] | self._is_absent[1][venues]
        self._count_pairs(is_missing)
        return np.where(is_missing, _BELOW_ANY_COSINE, cosines)


def describe_missing_pairs(model: Model) -> list[str]:
    """Return a sentence that counts the requested pairs which an imported `model` lacked."""
    if not isinstance(model, ImportedModel) or not model.missing_count:
        return []
    return [
        f"{model.missing_count:,} of the {model.requested_count:,} pairs that were ranked have "
        "no score, and rank last."
    ]


def hash_table(table: pd.DataFrame) -> str:
    """Return a 16-digit hash of the values in `table`."""
    row_hashes = pd.util.hash_pandas_object(table, index=False).to_numpy()
    return hashlib.sha256(row_hashes.tobytes()).hexdigest()[:16]


def _find_indices(dataset: Dataset, table: pd.DataFrame) -> list[Indices]:
    """Return the user index and the venue index of each row, with -1 for no or an unknown id."""
    return [
        np.append(ids.get_indexer(column.cat.categories), -1).astype(np.int32)[column.cat.codes]
        for ids, column in (
            (dataset.users.index, table["user"]),
            (dataset.venues.index, table["venue"]),
        )
    ]
