"""The audience table of a selection of nodes."""

import numpy as np
import pandas as pd

from lbsn_core.methods.base import Model
from lbsn_core.ranking.tasks import join_user_columns
from lbsn_core.utils.arrays import Indices, Mask


def build_audience(
    model: Model, model_label: str, nodes: Indices, venue: int, suppressed: Mask
) -> pd.DataFrame:
    """Return the users in `nodes` by descending visit score for the venue index `venue`.

    Users in the mask `suppressed` are omitted. The columns are `user`, `venue`, `score`,
    `followers` and `model`, which is `model_label`, then those of the users file.
    """
    dataset = model.dataset
    users = nodes[nodes < dataset.n_users]
    users = users[~suppressed[users]]
    table = pd.DataFrame(
        {
            "user": dataset.users.index[users],
            "venue": dataset.venues.index[venue],
            "score": model.scores(users, np.array([venue]))[:, 0],
            "followers": dataset.follower_counts[users],
            "model": model_label,
        }
    )
    table = table.sort_values("score", ascending=False, kind="stable", ignore_index=True)
    return join_user_columns(table, dataset)
