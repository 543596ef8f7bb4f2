"""The validation scores of one attempt, beside NBI's and the previous attempt's."""

from collections.abc import Sequence
from datetime import UTC, datetime

import streamlit as st

from lbsn_core.evaluation.backtest import DEFAULT_DEPTH
from lbsn_core.evaluation.statistics import SIGNIFICANCE_LEVEL, Estimate
from lbsn_core.evaluation.tuning import HIDDEN_SHARE, Measure, estimate_difference
from lbsn_core.services.tuning import Attempt, AttemptRepository
from lbsn_core.utils.arrays import Arrays
from lbsn_core.utils.formatting import format_count
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.text import escape_markdown

MEASURE_LABELS: dict[Measure, str] = {
    "propagators": f"TPD NDCG@{DEFAULT_DEPTH}",
    "new-customers": f"TCD NDCG@{DEFAULT_DEPTH}",
    "links": "Link AUC",
}
_MEASURE_HELP: dict[Measure, str] = {
    "propagators": "Propagators: do the listed people have followers who came for the first time?",
    "new-customers": "New customers: did the listed people come for the first time?",
    "links": "The chance that a first visit outscores a pair with no visit. Guessing gives 0.5.",
}


def get_scores(page: Page, attempt: Attempt | None) -> Arrays:
    """Return the scores of `attempt`, or NBI's for None, as from `Validation.score_model`."""
    repository = AttemptRepository(page.workspace, page.entry.digest)
    if attempt is None:
        return page.get_cached("attempt baseline", repository.load_baseline_scores)
    return page.get_cached(
        ("attempt scores", attempt.key, attempt.ended), lambda: repository.load_scores(attempt)
    )


def show_scores(page: Page, attempt: Attempt, attempts: Sequence[Attempt]) -> None:
    """Show each measure of `attempt`, and its differences from NBI and the attempt before it."""
    st.markdown(f"**Attempt {attempt.number}** :gray[· {escape_markdown(attempt.entry.label)}]")
    references = {"NBI": get_scores(page, None)}
    if earlier := [each for each in attempts if each.number < attempt.number]:
        references[f"#{earlier[-1].number}"] = get_scores(page, earlier[-1])
    scores = get_scores(page, attempt)
    for column, (measure, label) in zip(st.columns(3), MEASURE_LABELS.items(), strict=True):
        with column.container(gap=None):
            is_scored = measure in scores
            value = f"{scores[measure].mean():.4f}" if is_scored else "–"
            st.metric(label, value, help=_MEASURE_HELP[measure])
            if not is_scored:
                lacks_ties = measure == "propagators" and "friendships" not in page.dataset.features
                st.caption("Needs friendships." if lacks_ties else "Nothing to score it on.")
                continue
            lines = [
                f"{_format_verdict(estimate_difference(scores, other, measure))} "
                f"{escape_markdown(name)} :gray[({other[measure].mean():.4f})]"
                for name, other in references.items()
            ]
            st.markdown("  \n".join(f":small[{line}]" for line in lines))


def _format_verdict(difference: Estimate) -> str:
    if not difference.p < SIGNIFICANCE_LEVEL:
        return "Within noise of"
    return ":green[▲ Above]" if difference.mean > 0 else ":red[▼ Below]"


def describe_validation(attempt: Attempt, scores: Arrays) -> str:
    """Return a paragraph on the data and the test behind `scores`."""
    if attempt.period["cutoff"] is None:
        split = f"This dataset has no times, so a random {HIDDEN_SHARE:.0%} of its user-venue "
        split += "pairs are hidden from the fit, and scored."
        positives, negatives = "hidden pairs", "at all"
    else:
        first, last = (
            datetime.fromtimestamp(attempt.period[name], UTC).date() for name in ("cutoff", "end")
        )
        split = f"Fitted on the check-ins before {first}, and scored on those up to {last}. "
        split += "Later ones are the test period of Compare rankings, and are not used."
        positives, negatives = "first visits in that period", "by its end"
    sentences = [split]
    if "new-customers" in scores:
        venues = format_count(len(scores["new-customers"]), "venue")
        sentences.append(f"TCD is the mean over {venues}.")
    if "links" in scores:
        sentences.append(
            f"Link AUC sets {len(scores['links']):,} {positives} against as many random pairs with "
            f"no check-in {negatives}, so it is not the Link prediction page's figure."
        )
    sentences.append(
        f"“Within noise” means that a paired test gives p ≥ {SIGNIFICANCE_LEVEL}. It compares two "
        "single fits: change the seed to see how much fits vary."
    )
    return " ".join(sentences)
