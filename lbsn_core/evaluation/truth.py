"""The ground truth of each task: the users, or venues, that are relevant after the cutoff."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.sparse as sp

from lbsn_core.evaluation.splits import Split
from lbsn_core.methods.base import Task
from lbsn_core.ranking.tasks import TASKS
from lbsn_core.utils.arrays import Indices, Mask

# The default minimum of past visitors for a venue to be scored.
MIN_VISITORS = 5
# The task "venues" lists new venues for a user. The others list users for a venue.
EvaluationTask = Literal[Task, "venues"]
EVALUATION_TASKS: tuple[EvaluationTask, ...] = (*TASKS, "venues")


@dataclass(frozen=True, eq=False)
class Truth:
    """Two units × items arrays with an entry for each relevant item.

    The units are venues and the items users, or the reverse for the task "venues".

    Attributes:
        gains: The item's true relevance.
        ranks: The item's position in the true ranking, from 1.
    """

    gains: sp.csr_array
    ranks: sp.csr_array

    @property
    def counts(self) -> Indices:
        """The number of relevant items for each unit."""
        return np.diff(self.gains.indptr)

    def select_rows(self, rows: Indices | Mask) -> Truth:
        return Truth(self.gains[rows], self.ranks[rows])

    def restrict_items(self, is_kept: Mask) -> Truth:
        """Return the truth in which only the items in `is_kept` are relevant, in the same order."""
        gains = (self.gains * is_kept).tocsr()
        gains.eliminate_zeros()
        return _rank_items(gains, -self.ranks * gains.sign(), seed=0)


def build_ground_truth(split: Split, task: Task, venues: Indices, seed: int = 0) -> Truth:
    """Return the truth of `task` for `venues`, which are distinct indices into `split.history`.

    Customers are ranked by their future check-ins, and propagators and advocates by relevance.
    `seed` breaks ties.
    """
    gains = compute_relevance(split, task, venues)
    is_social = task in ("propagators", "advocates")
    sort_keys = gains if is_social else gains * _count_future_visits(split, venues)
    return _rank_items(gains, sort_keys, seed)


def build_new_venue_truth(split: Split, seed: int = 0) -> Truth:
    """Return the truth of the task "venues" for every user of `split.history`.

    A venue is relevant if it has a history and the user first checks in there after the cutoff.
    Venues are ranked by the user's future check-ins, and `seed` breaks ties.
    """
    history = split.history
    visits = _count_future_visits(split, np.arange(history.n_venues)).T.tocsr()
    new_visits = ((visits - visits * history.visited) * (history.visitor_counts > 0)).tocsr()
    new_visits.eliminate_zeros()
    return _rank_items(new_visits.sign(), new_visits, seed)


def _rank_items(gains: sp.csr_array, sort_keys: sp.csr_array, seed: int) -> Truth:
    """Rank each row by descending `sort_keys`, which has the same entries as `gains`."""
    keys = sort_keys.tocoo()
    # Independent of the permutation that breaks a method's ties, which would otherwise be rewarded.
    tie_breakers = np.random.default_rng([seed, 1]).permutation(gains.shape[1])
    order = np.lexsort((tie_breakers[keys.col], -keys.data, keys.row))
    rows, items = keys.row[order], keys.col[order]
    ranks = np.arange(len(order)) - gains.indptr[rows] + 1
    return Truth(gains, sp.csr_array((ranks, (rows, items)), shape=gains.shape))


def compute_relevance(split: Split, task: Task, venues: Indices) -> sp.csr_array:
    """Return the true relevance as `len(venues)` × users, with no stored zeros."""
    history = split.history
    future_visitors = _count_future_visits(split, venues).sign()
    if task == "customers":
        return future_visitors
    newcomers = future_visitors - future_visitors * history.visitors[venues]
    if task == "new-customers":
        return newcomers
    if task == "propagators":
        return newcomers @ history.follows
    return _count_later_followers(split, venues, newcomers)


def _count_future_visits(split: Split, venues: Indices) -> sp.csr_array:
    pairs = split.future["venue"].to_numpy(), split.future["user"].to_numpy()
    shape = split.history.n_venues, split.history.n_users
    return sp.csr_array((np.ones(len(split.future)), pairs), shape=shape)[venues]


def _count_later_followers(split: Split, venues: Indices, newcomers: sp.csr_array) -> sp.csr_array:
    """Count each user's followers among `newcomers` whose first check-in is after the user's."""
    history = split.history
    row, newcomer = newcomers.nonzero()
    entry, followee = history.follows[newcomer].nonzero()
    if not len(entry):
        return sp.csr_array(newcomers.shape)
    row, newcomer = row[entry], newcomer[entry]

    first_checkins = split.future.drop_duplicates(["user", "venue"])
    pairs = first_checkins["venue"].to_numpy(), first_checkins["user"].to_numpy()
    # Offset by 1, since the sparse array's 0 means no check-in.
    since_cutoff = first_checkins["seconds"] - split.cutoff + 1
    first_times = sp.csr_array((since_cutoff, pairs), shape=history.visitors.shape)[venues]
    followee_times = first_times[row, followee]
    precedes = (followee_times > 0) & (followee_times < first_times[row, newcomer])
    precedes |= history.visitors[venues][row, followee] > 0
    pairs = row[precedes], followee[precedes]
    return sp.csr_array((np.ones(precedes.sum()), pairs), shape=newcomers.shape)
