"""The forecast beside the BG/NBD model, on one shop's purchases.

    python benchmarks/retail.py PURCHASES.csv [--check-cdnow]

BG/NBD is implemented here from Fader, Hardie and Lee, '"Counting Your Customers" the Easy Way',
and shares no code with the forecast. Both predict which known customers buy again within a quarter
of the history's span, from cutoffs at 50% to 80% of the file's span.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import betaln, expit, gammaln
from sklearn.metrics import roc_auc_score

import lbsn
from lbsn_core.utils.arrays import Floats

CUTOFF_SHARES = (0.5, 0.6, 0.7, 0.8)
SECONDS_PER_WEEK = 7 * 86_400
# The paper's r, alpha, a and b, for the first 39 weeks of a tenth of CDNOW's customers.
PUBLISHED_PARAMETERS = (0.243, 4.414, 0.793, 2.426)


def summarise_customers(dataset: lbsn.Dataset, cutoff: float) -> Floats:
    """Return 3 × known customers: repeat purchase days, and the weeks to the last and to `cutoff`.

    Weeks count from the customer's first purchase. `cutoff` is a Unix time, and is inclusive.
    """
    purchases = pd.DataFrame({"user": dataset.checkins["user"], "day": dataset.seconds // 86_400})
    days = purchases[dataset.seconds <= cutoff].groupby("user")["day"]
    first = days.min()
    return np.array([days.nunique() - 1, (days.max() - first) / 7, (cutoff // 86_400 - first) / 7])


def compute_log_likelihoods(parameters: Floats, summary: Floats) -> tuple[Floats, Floats]:
    """Return the log likelihood of each customer's purchases if still active, and if not."""
    (r, alpha, a, b), (count, last, age) = parameters, summary
    shared = gammaln(r + count) - gammaln(r) + r * np.log(alpha) - betaln(a, b)
    active = shared + betaln(a, b + count) - (r + count) * np.log(alpha + age)
    inactive = shared + betaln(a + 1, b + count.clip(1) - 1) - (r + count) * np.log(alpha + last)
    return active, np.where(count > 0, inactive, -np.inf)


def fit_bgnbd(summary: Floats) -> Floats:
    """Return the maximum-likelihood r, alpha, a and b."""

    def compute_loss(logs: Floats) -> float:
        return -np.logaddexp(*compute_log_likelihoods(np.exp(logs), summary)).mean()

    return np.exp(minimize(compute_loss, np.zeros(4)).x)


def predict_bgnbd(parameters: Floats, summary: Floats, weeks: float) -> Floats:
    """Return each customer's probability of at least one purchase within `weeks`."""
    (r, alpha, _, _), (count, _, age) = parameters, summary
    active, inactive = compute_log_likelihoods(parameters, summary)
    # A customer leaves only after a purchase, so an active one stays until the next.
    return expit(active - inactive) * (1 - ((alpha + age) / (alpha + age + weeks)) ** (r + count))


def check_published_parameters(dataset: lbsn.Dataset) -> None:
    """Fit CDNOW's first 39 weeks. The tolerance allows for the paper's use of a sample."""
    fitted = fit_bgnbd(summarise_customers(dataset, pd.Timestamp("1997-09-30").timestamp()))
    print(f"r, alpha, a, b: {fitted.round(3)}; published: {PUBLISHED_PARAMETERS}")
    np.testing.assert_allclose(fitted, PUBLISHED_PARAMETERS, rtol=0.25)


def compare_at_cutoff(dataset: lbsn.Dataset, share: float) -> dict[str, float]:
    seconds, user = dataset.seconds, dataset.checkins["user"].to_numpy()
    is_past = seconds <= seconds[0] + share * np.ptp(seconds)
    cutoff, horizon = seconds[is_past][-1], np.ptp(seconds[is_past]) / 4
    actual = np.isin(np.unique(user[is_past]), user[~is_past & (seconds <= cutoff + horizon)])
    model = lbsn.fit(dataset.with_checkins(is_past).compacted(), horizon=horizon / 86_400)
    summary = summarise_customers(dataset, cutoff)
    probabilities = {
        "forecast": model.scores(np.arange(len(actual)), np.array([0]))[:, 0],
        "BG/NBD": predict_bgnbd(fit_bgnbd(summary), summary, horizon / SECONDS_PER_WEEK),
    }
    row = {"cutoff": share, "days": horizon / 86_400, "buyers": actual.sum()}
    for name, values in probabilities.items():
        row[f"{name} total ratio"] = values.sum() / actual.sum()
        row[f"{name} AUC"] = roc_auc_score(actual, values)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("purchases", type=Path, help="a check-in file with one venue")
    parser.add_argument("--check-cdnow", action="store_true", help="check the paper's parameters")
    args = parser.parse_args()
    dataset = lbsn.read(args.purchases)
    if dataset.n_venues != 1:
        parser.error(f"The file has {dataset.n_venues} venues; BG/NBD models one.")
    if args.check_cdnow:
        check_published_parameters(dataset)
    table = pd.DataFrame([compare_at_cutoff(dataset, share) for share in CUTOFF_SHARES])
    print(table.round(3).to_string(index=False))


if __name__ == "__main__":
    main()
