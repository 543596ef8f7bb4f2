"""The rules that a campaign backtest compares with the forecast."""

import numpy as np

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Method, Model
from lbsn_core.methods.nearby import Nearby
from lbsn_core.methods.nearby_nbi import NearbyNbi
from lbsn_core.methods.recent import Recent
from lbsn_core.methods.repeat import Repeat
from lbsn_core.utils.arrays import Floats, Indices

RULES: tuple[type[Method], ...] = Recent, Repeat, Nearby, NearbyNbi
# At a venue without visitors, `Repeat` orders users as `Recent` does, and NBI's scores are all 0.
OPENING_RULES: tuple[type[Method], ...] = Recent, Nearby


def fit_rules(dataset: Dataset, rules: tuple[type[Method], ...] = RULES) -> dict[str, Model]:
    """Return a model by title for each of `rules` whose required features `dataset` has."""
    supported = [rule for rule in rules if dataset.features.issuperset(rule.needs)]
    return {rule.title: rule().fit(dataset) for rule in supported}


def sum_scores(model: Model, venues: Indices) -> Floats:
    """Return each user's visit scores, summed over `venues`."""
    users = np.arange(model.dataset.n_users)
    sums = [model.scores(users, block).sum(axis=1, dtype=float) for block in model.blocks(venues)]
    return np.sum(sums, axis=0)
