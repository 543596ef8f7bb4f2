"""PCA and UMAP projections of an embedding to two or three dimensions."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lbsn_core.explore.nodes import select_most_active
from lbsn_core.explore.umap_layout import UmapSettings, compute_umap_layout
from lbsn_core.methods.embedding_model import EmbeddingModel
from lbsn_core.methods.probability_model import ProbabilityModel
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run

MAX_PROJECTED_NODES = 40_000
MIN_UMAP_NODES = 10
_ANCHOR_COUNT = 3


class EmbeddingSpace:
    """A model's vectors under cosine similarity.

    Attributes:
        embedded_nodes: The nodes with a non-zero vector.
        nodes: The `max_nodes` most active of them, which are the nodes of a projection.
        directions: The unit vectors of `nodes`.
    """

    def __init__(self, model: EmbeddingModel, max_nodes: int = MAX_PROJECTED_NODES) -> None:
        from sklearn.preprocessing import normalize

        self.model, self.dataset = model, model.dataset
        self._norms = np.sqrt(np.einsum("ij,ij->i", model.vectors, model.vectors))
        self.embedded_nodes = np.flatnonzero(self._norms)
        self.nodes = select_most_active(self.dataset, self.embedded_nodes, max_nodes)
        self.directions = normalize(model.vectors[self.nodes], copy=False)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the vectors, which can differ between two trainings with the same seed."""
        return hashlib.sha256(self.nodes.tobytes() + self.directions.tobytes()).hexdigest()[:16]

    @property
    def scores_are_cosines(self) -> bool:
        """Whether the model's visit scores are the cosines of these vectors."""
        return not isinstance(self.model, ProbabilityModel)

    def has_vector(self, node: int) -> bool:
        return bool(self._norms[node])

    def compute_cosines(self, node: int) -> Floats:
        """Return the cosine similarity of `node` to every node; 0 for a zero vector."""
        norms = self._norms * self._norms[node]
        products = self.model.vectors @ self.model.vectors[node]
        return (products / np.where(norms > 0, norms, 1)).clip(-1, 1)

    def find_nearest(self, node: int, count: int) -> pd.Series:
        """Return cosine distances by node, ascending, for the `count` nearest of each kind.

        The search covers all of `embedded_nodes`, in the full dimensionality.
        """
        others = (
            self.embedded_nodes[self.embedded_nodes != node]
            if self.has_vector(node)
            else self.embedded_nodes[:0]
        )
        distances = pd.Series(1 - self.compute_cosines(node)[others], others)
        first_venue = np.searchsorted(others, self.dataset.n_users)
        kinds = distances.iloc[:first_venue], distances.iloc[first_venue:]
        return pd.concat([kind.nsmallest(count) for kind in kinds]).sort_values(kind="stable")

    def project_pca(self, dimensions: int) -> Projection:
        """Return the principal components. Dimensions that the data does not have are zero."""
        from sklearn.decomposition import PCA

        positions = np.zeros((len(self.nodes), dimensions), np.float32)
        if np.ptp(self.directions, axis=0).any():
            pca = PCA(min(dimensions, *self.directions.shape), random_state=0)
            positions[:, : pca.n_components] = pca.fit_transform(self.directions)
        return Projection(self, positions, "PCA")

    def project_umap(self, dimensions: int, settings: UmapSettings, run: Run) -> Projection:
        """Return a UMAP layout. Raise `InputError` for fewer than `MIN_UMAP_NODES` nodes.

        Call this in a job process only: UMAP's parallel kernels can abort a threaded server.
        """
        if len(self.nodes) < MIN_UMAP_NODES:
            raise InputError(f"UMAP needs at least {MIN_UMAP_NODES} users and venues.")
        positions = compute_umap_layout(self.directions, dimensions, settings, run)
        return Projection(self, positions, "UMAP")


@dataclass(frozen=True, eq=False)
class Projection:
    """A row of `positions` for each of `space.nodes`."""

    space: EmbeddingSpace
    positions: Floats
    technique: str

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the vectors and their positions."""
        return self.space.fingerprint + hashlib.sha256(self.positions.tobytes()).hexdigest()[:16]

    def get_positions(self, nodes: Indices) -> Floats:
        """Return a row for each node. An unprojected node gets the median of its nearest nodes."""
        projected = self.space.nodes
        rows = np.searchsorted(projected, nodes).clip(max=len(projected) - 1)
        positions = self.positions[rows]
        for missing in np.flatnonzero(projected[rows] != nodes):
            similarities = self.space.directions @ self.space.model.vectors[nodes[missing]]
            order = np.argpartition(-similarities, min(_ANCHOR_COUNT, len(projected) - 1))
            positions[missing] = np.median(self.positions[order[:_ANCHOR_COUNT]], axis=0)
        return positions

    def select_in_polygon(self, xs: list[float], ys: list[float]) -> Indices:
        """Return the projected nodes in the polygon with corners `xs`, `ys` (even-odd rule)."""
        x, y = self.positions[:, 0], self.positions[:, 1]
        inside = np.zeros(len(x), bool)
        for x0, y0, x1, y1 in zip(xs, ys, np.roll(xs, 1), np.roll(ys, 1), strict=True):
            if y0 != y1:
                inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
        return self.space.nodes[inside]
