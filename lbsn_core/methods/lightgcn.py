"""He et al., "LightGCN: Simplifying and Powering Graph Convolution Network for Recommendation"."""

from pydantic import Field

from lbsn_core.methods.bpr import Bpr
from lbsn_core.utils.settings import override_default


class LightGcn(Bpr):
    name = "lightgcn"
    title = "LightGCN"
    summary = "BPR whose vectors are averaged with those of their neighbours in the visit graph."

    regularisation: float = override_default(Bpr, "regularisation", 0.003)
    activity_exponent: float = override_default(Bpr, "activity_exponent", 0.0)
    layers: int = Field(
        default=4,
        ge=1,
        le=8,
        title="Layers",
        description="How many steps through the graph the averaging reaches.",
    )

    def count_layers(self) -> int:
        return self.layers
