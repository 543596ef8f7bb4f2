"""Base classes of the embedding methods. Kernels are imported lazily, as numba is slow to load."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from lbsn_core.data.dataset import Dataset
from lbsn_core.embedding.graph import count_edges, count_linked_nodes
from lbsn_core.methods.base import Method
from lbsn_core.methods.embedding_model import EmbeddingModel
from lbsn_core.methods.probability_model import ProbabilityModel, ProbabilityRule
from lbsn_core.utils.arrays import Arrays, Floats
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.run import Run

if TYPE_CHECKING:
    from lbsn_core.embedding.skipgram import SkipGramWeights
    from lbsn_core.embedding.walks import Walker


class EmbeddingMethod(Method):
    """A method that learns a vector for each user and venue. Implement `train_vectors`."""

    family = "embedding"

    dimensions: int = Field(
        default=100, ge=2, le=512, title="Dimensions", description="Numbers in each vector."
    )
    negatives: int = Field(
        default=5,
        ge=1,
        le=30,
        title="Negative samples",
        description="Random nodes pushed away for each one that is drawn closer.",
    )

    @abstractmethod
    def train_vectors(self, dataset: Dataset, run: Run) -> Floats:
        """Return (`n_users` + `n_venues`) × `dimensions` vectors, users first."""

    def _estimate_cost(self, dataset: Dataset, seconds: float) -> Cost:
        """Return the cost of `seconds` of training, plus the graph and three vector matrices."""
        node_count, edge_count = dataset.n_users + dataset.n_venues, count_edges(dataset)
        memory = 150 * edge_count + 3 * 4 * node_count * (self.dimensions + 16)
        # Up to 2.5 times as slow, as the vectors outgrow the CPU cache.
        seconds *= 1 + 1.5 * node_count / (node_count + 150_000)
        return Cost(seconds + 1e-6 * edge_count, memory, parallel=True)

    def _estimate_pair_seconds(self, dimensions: float) -> float:
        """Estimate the training time of one node pair that has negatives of its own."""
        return math.ceil(self.negatives / 5) * (dimensions + 50) * 2.5e-10

    def learn(self, dataset: Dataset, run: Run) -> Arrays:
        return {"vectors": np.ascontiguousarray(self.train_vectors(dataset, run))}

    def model(self, dataset: Dataset, learned: Arrays) -> EmbeddingModel:
        return EmbeddingModel(dataset, learned["vectors"])


class WalkMethod(EmbeddingMethod):
    """Skip-gram over random walks. Implement `build_walker`."""

    walks_per_node: int = Field(
        default=10,
        ge=1,
        le=100,
        title="Walks per node",
        description="Walks that start at each user and each venue.",
    )
    walk_length: int = Field(
        default=80, ge=2, le=1000, title="Walk length", description="Nodes in each walk."
    )
    window: int = Field(
        default=6,
        ge=1,
        le=50,
        title="Window",
        description="How many steps apart two nodes of a walk can be and still learn together.",
    )
    trainer: Literal["numba", "gensim"] = Field(
        default="numba",
        title="Trainer",
        description="The built-in skip-gram, or gensim's, which is the much slower reference.",
    )

    @abstractmethod
    def build_walker(self, dataset: Dataset) -> Walker:
        """Return the walker that generates this method's walks on `dataset`, without training."""

    def cost(self, dataset: Dataset) -> Cost:
        step_count = count_linked_nodes(dataset) * self.walks_per_node * self.walk_length
        pair_count = step_count * min(self.window + 1, self.walk_length - 1)
        # In the numba trainer, the pairs of one source share their negatives.
        relative_cost = 13 if self.trainer == "gensim" else 0.48
        seconds = relative_cost * pair_count * self._estimate_pair_seconds(self.dimensions)
        return self._estimate_cost(dataset, 4e-8 * step_count + seconds)

    def train_vectors(self, dataset: Dataset, run: Run) -> Floats:
        return self.train_weights(dataset, run).inputs

    def train_weights(self, dataset: Dataset, run: Run) -> SkipGramWeights:
        """Return both skip-gram matrices."""
        run.report(0, "Preparing the graph")
        return self._train_on_walks(self.build_walker(dataset), run)

    def _train_on_walks(self, walker: Walker, run: Run) -> SkipGramWeights:
        from lbsn_core.embedding.gensim_trainer import train_with_gensim
        from lbsn_core.embedding.skipgram import train_skipgram
        from lbsn_core.embedding.walks import Corpus

        train = train_with_gensim if self.trainer == "gensim" else train_skipgram
        corpus = Corpus(walker, self.walks_per_node, self.walk_length, run.seed)
        return train(corpus, self.dimensions, self.window, self.negatives, run)


class SkipGramMethod(WalkMethod):
    """A walk method whose result is the skip-gram itself, which can be scored in two ways."""

    # The defaults are left out of `describe`, whose hash is the key of stored results.
    scoring: Literal["cosine", "probability"] = Field(
        default="cosine",
        exclude_if=lambda scoring: scoring == "cosine",
        title="Scoring",
        description="The cosine of two vectors, as in the papers, or the chance of a visit from "
        "both of the skip-gram's matrices and how much the user explores.",
    )
    target: Literal["future", "missing"] = Field(
        default="future",
        exclude_if=lambda target: target == "future",
        title="Target",
        description="Predict future visits, or links that are missing from any time.",
    )

    def learn(self, dataset: Dataset, run: Run) -> Arrays:
        if self.scoring == "cosine":
            return super().learn(dataset, run)
        inputs, outputs, _ = self.train_weights(dataset, run)
        return {"inputs": np.ascontiguousarray(inputs), "outputs": np.ascontiguousarray(outputs)}

    def model(self, dataset: Dataset, learned: Arrays) -> EmbeddingModel:
        if self.scoring == "cosine":
            return super().model(dataset, learned)
        rule = self.create_probability_rule(dataset)
        return ProbabilityModel(dataset, learned["inputs"], learned["outputs"], rule)

    def estimate_scoring_seconds(
        self, dataset: Dataset, venue_count: int, user_count: int
    ) -> float:
        seconds = super().estimate_scoring_seconds(dataset, venue_count, user_count)
        if self.scoring == "cosine":
            return seconds
        # A venue's scores are normalised over all users, and one user's list needs every venue.
        normalised_count = dataset.n_venues if user_count else 0
        return seconds + 1.2e-8 * dataset.n_users * (venue_count + normalised_count)

    def create_probability_rule(self, dataset: Dataset) -> ProbabilityRule:
        return ProbabilityRule(self._uses_times(dataset))

    def find_inactive_parameters(self, dataset: Dataset) -> dict[str, str]:
        inactive = super().find_inactive_parameters(dataset)
        if "times" not in dataset.features:
            inactive["target"] = "This dataset has no times."
        elif self.scoring == "cosine":
            inactive["target"] = "Cosine scoring does not use it."
        return inactive

    def _uses_times(self, dataset: Dataset) -> bool:
        return self.target == "future" and "times" in dataset.features
