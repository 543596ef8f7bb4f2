"""The colour schemes of a projection, and the choice of the one that shows most structure."""

import numpy as np

from lbsn_core.data.dataset import Dataset, Feature
from lbsn_core.explore.agreement import measure_explained_bits
from lbsn_core.explore.projection import EmbeddingSpace, Projection
from lbsn_core.utils.arrays import Indices
from lbsn_ui.components.charts import (
    GREY,
    RAMP,
)
from lbsn_ui.components.node_colours import Colouring, colour_by_attribute
from lbsn_ui.shell.context import Page

SCORE_SCHEME = "Score for the venue"
_REQUIRED_FEATURES: dict[str, Feature | None] = {
    "Kind": None,
    "Category": "categories",
    "Community": "friendships",
    "Area": "coordinates",
    SCORE_SCHEME: None,
}
# Few users have high scores, so most colour levels are in the upper tail.
_SCORE_QUANTILES = (0.5, 0.75, 0.9, 0.96, 0.99)


def list_schemes(dataset: Dataset) -> list[str]:
    """Return the names of the schemes whose required feature `dataset` has."""
    available = {None, *dataset.features}
    return [name for name, feature in _REQUIRED_FEATURES.items() if feature in available]


def describe_missing_schemes(dataset: Dataset) -> str:
    """Return a sentence for each scheme that `dataset` does not support, or "" if there is none."""
    return " ".join(
        f"{name} needs {feature}, and this dataset has none."
        for name, feature in _REQUIRED_FEATURES.items()
        if name not in list_schemes(dataset)
    )


def find_clearest_scheme(page: Page, projection: Projection, nodes: Indices) -> str:
    """Return the scheme with the highest `measure_explained_bits` on the positions of `nodes`.

    `SCORE_SCHEME` is no candidate: it is derived from the vectors, and so follows any layout.
    """
    positions = projection.get_positions(nodes)
    return max(
        (scheme for scheme in list_schemes(page.dataset) if scheme != SCORE_SCHEME),
        key=lambda scheme: measure_explained_bits(
            positions, colour_by_attribute(page, scheme, nodes).groups
        ),
    )


def compute_colouring(
    page: Page, scheme: str, space: EmbeddingSpace, nodes: Indices, venue: int
) -> Colouring:
    """Colour `nodes` by `scheme`. The index `venue` is used only by `SCORE_SCHEME`."""
    if scheme == SCORE_SCHEME:
        return _colour_by_score(space, nodes, venue)
    return colour_by_attribute(page, scheme, nodes)


def _colour_by_score(space: EmbeddingSpace, nodes: Indices, venue: int) -> Colouring:
    is_user = nodes < space.dataset.n_users
    scores = space.model.scores(nodes[is_user], np.array([venue]))[:, 0]
    # Rounded to significant digits, because probabilities span several orders of magnitude.
    thresholds = sorted({float(f"{value:.2g}") for value in np.quantile(scores, _SCORE_QUANTILES)})
    texts = [np.format_float_positional(value, trim="-") for value in thresholds]
    name = "Cosine" if space.scores_are_cosines else "Score"
    labels = [f"{name} below {texts[0]}", *(f"from {text}" for text in texts)]
    groups = np.full(len(nodes), -1)
    groups[is_user] = np.searchsorted(thresholds, scores, "right")
    legend = zip(labels, [RAMP[0], *RAMP[-len(thresholds) :]], strict=True)
    return Colouring(groups, [*legend, ("Venues", GREY)])
