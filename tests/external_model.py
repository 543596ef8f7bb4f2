"""Built-in methods computed from the files of `lbsn split`, with pandas and SciPy alone."""

import numpy as np
import pandas as pd
import scipy.sparse as sp


def read_split_file(directory, name):
    return pd.read_csv(directory / f"{name}.csv", dtype=str, keep_default_na=False)


def compute_nbi_scores(train):
    """Return `user`, `venue` and `score` for the pairs whose NBI score is not zero."""
    pairs = train[["user", "venue"]].drop_duplicates()
    rows, users = pd.factorize(pairs["user"])
    columns, venues = pd.factorize(pairs["venue"])
    visited = sp.csr_array((np.ones(len(pairs)), (rows, columns)))
    flows = (visited / visited.sum(axis=0)).T @ (visited / visited.sum(axis=1)[:, None])
    scores = (visited @ flows).tocoo()
    return pd.DataFrame(
        {"user": users[scores.row], "venue": venues[scores.col], "score": scores.data}
    )


def compute_activity_scores(train):
    """Return, for every pair, the number of distinct venues that its user has visited."""
    counts = train.groupby("user")["venue"].nunique().reset_index(name="score")
    return counts.merge(train[["venue"]].drop_duplicates(), how="cross")
