"""UMAP projections, computed in the background and stored in the workspace."""

from typing import Literal, cast

from lbsn_core.data.dataset import Dataset
from lbsn_core.explore.projection import (
    MAX_PROJECTED_NODES,
    EmbeddingSpace,
    Projection,
    UmapSettings,
)
from lbsn_core.methods.embedding_model import EmbeddingModel
from lbsn_core.methods.registry import create_method
from lbsn_core.services.jobs import Job
from lbsn_core.services.models import MODELS
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record
from lbsn_core.utils.run import Run

PROJECTIONS = "projections"


class UmapJob(Job):
    kind = "lbsn_core.embedding.projection_job:UmapJob"

    model: str  # The key of a stored model.
    vectors: str  # `EmbeddingSpace.fingerprint`, so that a retrained model has another key.
    dimensions: Literal[2, 3] = 2
    settings: UmapSettings = UmapSettings()

    @property
    def title(self) -> str:
        return f"UMAP in {self.dimensions}D"

    def estimate_cost(self, dataset: Dataset) -> Cost:
        nodes = dataset.n_users + dataset.n_venues
        edges = min(nodes, MAX_PROJECTED_NODES) * self.settings.neighbours
        seconds = 3 + 1e-4 * min(nodes, MAX_PROJECTED_NODES) + 1e-5 * edges
        return Cost(seconds, 5e8 + 800 * nodes + 50 * len(dataset.checkins) + 150 * edges)

    def is_done(self, workspace: Workspace) -> bool:
        return workspace.has_result(self.dataset, PROJECTIONS, self.key)

    def execute(self, workspace: Workspace, run: Run) -> None:
        space = None
        if workspace.has_result(self.dataset, MODELS, self.model):
            stored = workspace.load_result(self.dataset, MODELS, self.model)
            method = create_method(stored.about["method"])
            model = method.model(workspace.load_dataset(self.dataset), stored.arrays)
            space = EmbeddingSpace(cast(EmbeddingModel, model))
        if space is None or space.fingerprint != self.vectors:
            raise InputError("Its model was deleted or trained again. Open Embedding space anew.")
        positions = space.project_umap(self.dimensions, self.settings, run).positions
        record = Record(self.model_dump(mode="json"), arrays={"positions": positions})
        workspace.save_result(self.dataset, PROJECTIONS, self.key, record)

    def load(self, workspace: Workspace, space: EmbeddingSpace) -> Projection:
        """Return the stored projection of `space`. The job must be done."""
        record = workspace.load_result(self.dataset, PROJECTIONS, self.key)
        return Projection(space, record.arrays["positions"], "UMAP")
