"""`Method` and `Model`: the public contract between a method and the code that uses it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
import scipy.sparse as sp

from lbsn_core.data.dataset import Dataset, Feature
from lbsn_core.methods.discovery import register_method
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.matrices import BLOCK_CELLS
from lbsn_core.utils.run import Run
from lbsn_core.utils.settings import Settings

Task = Literal["customers", "new-customers", "propagators", "advocates"]
Family = Literal["forecast", "embedding", "recommender", "network", "metadata", "floor"]


class Model(ABC):
    """A fitted method. A subclass must implement `scores`; the other members have defaults.

    `users` and `venues` are one-dimensional integer arrays of row indices into `dataset.users` and
    `dataset.venues`, in any order.

    Attributes:
        dataset: The dataset that the model was fitted on.
        scores_unvisited_venues: Whether scores are meaningful at a venue with no check-in. If
            False, ranking users for such a venue raises `InputError`.
        horizon_days: If scores are probabilities of a visit, the length in days of the period
            that they cover, from the last check-in. Otherwise None.
    """

    scores_unvisited_venues: ClassVar[bool] = False
    horizon_days: float | None = None

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset

    @abstractmethod
    def scores(self, users: Indices, venues: Indices) -> Floats:
        """Return visit scores of shape (`len(users)`, `len(venues)`). Higher is more likely.

        The scale is arbitrary unless `horizon_days` is set, but followers' scores are summed to
        rank propagators. A pair's score must not depend on the other indices requested. It must
        be finite, even for a user or venue with no check-in: ranking and evaluation raise
        `InputError` for NaN or infinity.
        """

    @cached_property
    def tie_strengths(self) -> sp.csr_array:
        """The weight of each follower's visit score in a propagator's score, users × users.

        Entry (u, f) is the weight of follower f for user u. The default is 1 for every follower.
        """
        return self.dataset.followers

    def own_estimate(self, task: Task, venues: Indices) -> Floats | None:
        """Return the scores for `task`, of shape (`n_users`, `len(venues)`), or None.

        None, the default, selects the task's standard score, derived from `scores` and
        `tie_strengths`. An array must be finite. It replaces that score and, for advocates, the
        rule that past visitors come first. It is not requested for propagators or advocates when
        `followers="all"`.
        """
        return None

    def score_new_venues(self, users: Indices, venues: Indices) -> Floats:
        """Return the scores that order `venues` in each user's recommendations.

        The shape and the rules are those of `scores`, which is the default. Only the order within
        a row matters, and the scores of venues that the user has visited are ignored.
        """
        return self.scores(users, venues)

    def pair_scores(self, users: Indices, venues: Indices) -> Floats:
        """Return the visit score of each pair (`users[i]`, `venues[i]`), of shape (`len(users)`,).

        The arrays have equal lengths and may repeat indices. The default calls `scores` block by
        block. An override must give the same values, up to rounding.
        """
        result = np.empty(len(users))
        order = np.argsort(venues, kind="stable")
        sorted_venues = venues[order]
        for block in self.blocks(np.unique(venues)):
            pairs = order[slice(*np.searchsorted(sorted_venues, [block[0], block[-1] + 1]))]
            unique_users, rows = np.unique(users[pairs], return_inverse=True)
            columns = np.searchsorted(block, venues[pairs])
            result[pairs] = self.scores(unique_users, block)[rows, columns]
        return result

    def blocks(self, venues: Indices) -> Iterator[Indices]:
        """Yield consecutive, non-empty slices of `venues`, each small enough to score at once.

        A slice of several venues has at most `BLOCK_CELLS` cells against all users or all venues.
        """
        block_size = max(1, BLOCK_CELLS // max(self.dataset.n_users, self.dataset.n_venues))
        return (venues[start : start + block_size] for start in range(0, len(venues), block_size))


class Method(Settings, ABC):
    """A method's immutable parameters, declared as pydantic fields, and its fitting procedure.

    A subclass sets `name`, `title` and `summary`, and implements `model`. Fitting has two stages so
    that results can be stored without pickle: `learn` does the slow work and returns NumPy arrays,
    and `model` quickly builds a `Model` from them.

    Attributes:
        name: The identifier in the API, on the command line and in stored records. A subclass
            that sets it is registered when it is defined.
        title: The label on pages and in reports.
        summary: A one-sentence description for users.
        family: The group in which the method is listed. Methods of the family "floor" are
            baselines that every ranking comparison includes.
        needs: The dataset features that `check` requires.
        is_deterministic: Whether `learn` ignores `run.seed`. See `has_random_training`.
        revision: Part of the key of stored results. Increment it when the scores change, through
            `learn` or `model`, so that older models and ranked lists are not reused.
        min_revision: The oldest revision whose stored arrays `model` accepts, if not `revision`.
            Those models stay listed and in use until they are deleted.
        link_revision: The last revision that changed link prediction, if not `revision`.

    Raises:
        InputError: On construction, for an unknown parameter or an invalid value. On defining a
            subclass, if its `name` is that of a built-in method.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    family: ClassVar[Family] = "network"
    needs: ClassVar[tuple[Feature, ...]] = ()
    is_deterministic: ClassVar[bool] = False
    revision: ClassVar[int] = 1
    min_revision: ClassVar[int | None] = None
    link_revision: ClassVar[int | None] = None

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if "name" in vars(cls):
            register_method(cls)

    def learn(self, dataset: Dataset, run: Run) -> Arrays:
        """Train on `dataset`, and return named arrays that NumPy can save without pickle.

        Override it only for slow work; see `trains`. With `run.threads` equal to 1, the result
        must depend only on the parameters, `dataset` and `run.seed`. Call
        `run.report(fraction, message)` regularly, with `fraction` rising from 0 to 1, and let its
        exceptions propagate: they cancel the fit. The default returns no arrays.
        """
        return {}

    @abstractmethod
    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        """Return the model for `dataset`, given the arrays that `learn` returned for it.

        It is called whenever a stored result is loaded, so it should be fast.
        """

    def fit(self, dataset: Dataset, run: Run | None = None) -> Model:
        """Call `check`, `learn` and `model`, and return the model. Nothing is stored.

        `run` defaults to seed 0 on all cores. Raise `InputError` if `dataset` cannot be fitted.
        """
        self.check(dataset)
        return self.model(dataset, self.learn(dataset, run or Run()))

    def check(self, dataset: Dataset) -> None:
        """Raise `InputError` if `dataset` lacks a feature in `needs`, or `cost` exceeds the RAM."""
        for feature in self.needs:
            dataset.require(feature, f"The method {self.name}")
        self.cost(dataset).check_memory(f"The method {self.name}")

    def cost(self, dataset: Dataset) -> Cost:
        """Estimate the single-core seconds and peak bytes of `learn`, without running it.

        The default is zero for both.
        """
        return Cost()

    def estimate_scoring_seconds(
        self, dataset: Dataset, venue_count: int, user_count: int
    ) -> float:
        """Estimate the single-core seconds of scoring with the fitted model.

        `venue_count` venues are scored against all users, and `user_count` users against all
        venues. The default suits a few sparse products.
        """
        return 8e-10 * dataset.visited.nnz * (venue_count + user_count)

    def find_inactive_parameters(self, dataset: Dataset) -> dict[str, str]:
        """Return the parameters that have no effect on `dataset`, each with a sentence on why."""
        return {}

    @classmethod
    def trains(cls) -> bool:
        """Return whether `learn` is overridden, so that fits run as jobs and are stored."""
        return cls.learn is not Method.learn

    @classmethod
    def has_random_training(cls) -> bool:
        """Return whether `learn` depends on the seed, so that a claim needs several fits."""
        return cls.trains() and not cls.is_deterministic

    def describe(self) -> dict[str, Any]:
        """Return `{"method": name, parameter: value, ...}`, with JSON-compatible values.

        `registry.create_method(**description)` is the inverse.
        """
        return {"method": self.name, **self.model_dump(mode="json")}


def check_finite_scores(scores: Floats) -> Floats:
    """Return `scores`. Raise `InputError` for NaN or infinity, which cannot be ranked or summed."""
    if not np.isfinite(scores).all():
        raise InputError("The method gave scores that are NaN or infinite. Scores must be finite.")
    return scores
