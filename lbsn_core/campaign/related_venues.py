"""The venues that share more of a target's visitors than chance would give them."""

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from lbsn_core.campaign.traits import MIN_GROUP_SIZE
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.labels import label_venues
from lbsn_core.utils.arrays import Floats, Indices, Mask

MAX_RELATED_VENUES = 8
# Added to the observed and the expected count, which shrinks a small count's lift towards 1.
_PSEUDOCOUNT = 5
# Partners are sought among all venues, where some overlaps are large by chance alone.
_MAX_PARTNER_P_VALUE = 0.01


def find_related_venues(dataset: Dataset, venues: Indices) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the competitors and the possible partners of `venues`, by descending `lift`.

    A competitor has the category of one of `venues`. A partner has another or none. The columns:

    venue, name, category: its id, label and category.
    shared:   the visitors of `venues` who have been there too.
    expected: that number by chance, given how many venues each of them visits.
    lift:     `shared` over `expected`, shrunk towards 1.
    visitors, everyone: the shares of the visitors of `venues`, and of all users, who have been.
    """
    target_counts = dataset.visitors[venues].sum(axis=0).astype(int)
    is_visitor = target_counts > 0
    shared = (dataset.visitors @ is_visitor).astype(int)
    shared[venues] = 0
    degrees = np.diff(dataset.visited.indptr) - target_counts
    expected = compute_expected_overlap(degrees, is_visitor, dataset.visitor_counts)
    lift = (shared + _PSEUDOCOUNT) / (expected + _PSEUDOCOUNT)
    related = np.flatnonzero((shared >= MIN_GROUP_SIZE) & (lift.round(1) > 1))
    related = related[np.argsort(-lift[related], kind="stable")]
    rows = dataset.venues.iloc[related]
    table = pd.DataFrame({"name": label_venues(rows), "category": rows["category"]}).assign(
        shared=shared[related],
        expected=expected[related],
        lift=lift[related],
        visitors=shared[related] / max(is_visitor.sum(), 1),
        everyone=dataset.visitor_counts[related] / dataset.n_users,
    )
    is_competitor = table["category"].isin(dataset.venues["category"].iloc[venues].dropna())
    is_significant = pdtrc(table["shared"] - 1, table["expected"]) <= _MAX_PARTNER_P_VALUE
    competitors, partners = table[is_competitor], table[~is_competitor & is_significant]
    return (
        competitors[:MAX_RELATED_VENUES].reset_index(),
        partners[:MAX_RELATED_VENUES].reset_index(),
    )


def compute_expected_overlap(degrees: Indices, group: Mask, visitor_counts: Indices) -> Floats:
    """Return each venue's expected visitors in `group`, if users chose venues at random.

    A user who visits `degrees` venues visits one of rate r with probability 1 − exp(−r × degree),
    where r is such that the probabilities sum to the venue's `visitor_counts`.
    """
    distinct, codes = np.unique(degrees, return_inverse=True)
    rates = np.geomspace(0.1 / max(int(degrees.sum()), 1), 30, 400)
    probabilities = -np.expm1(-rates[:, None] * distinct)
    totals, in_group = (probabilities @ np.bincount(codes, weights) for weights in (None, group))
    return np.interp(visitor_counts, totals, in_group)
