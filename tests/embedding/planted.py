"""A network with planted communities, and a measure of how well a model recovers them."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from lbsn_core.data.dataset import Dataset


def make_communities(community_count=4, size=25, intra_probability=0.9, hub=False, seed=0):
    """Return communities of `size` users and `size` venues each.

    With `hub`, two thirds of the check-ins are at one extra venue outside every community.
    """
    rng = np.random.default_rng(seed)
    all_users = np.arange(community_count * size)

    def sample_neighbours(users):
        same_community = users // size * size + rng.integers(size, size=len(users))
        is_intra = rng.random(len(users)) < intra_probability
        return np.where(is_intra, same_community, rng.choice(all_users, len(users)))

    visitors, friends = np.repeat(all_users, 6), np.repeat(all_users, 2)
    checkins = pd.DataFrame({"user": visitors, "venue": sample_neighbours(visitors)})
    if hub:
        hub_checkins = pd.DataFrame(
            {"user": np.repeat(all_users, 12), "venue": community_count * size}
        )
        checkins = pd.concat([checkins, hub_checkins])
    ties = pd.DataFrame({"user": friends, "friend": sample_neighbours(friends)})
    return Dataset.from_tables(checkins.astype(str), ties.astype(str))


def compute_community_auc(model, size=25):
    """Return the AUC of the visit score for same-community pairs, among pairs with no check-in."""
    dataset = model.dataset
    users, venues = np.nonzero(dataset.visited.toarray() == 0)
    user_ids, venue_ids = dataset.users.index.astype(int), dataset.venues.index.astype(int)
    same_community = user_ids[users] // size == venue_ids[venues] // size
    return roc_auc_score(same_community, model.pair_scores(users, venues))
