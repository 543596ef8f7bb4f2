"""PLBSN2vec: LBSN2vec with the penalty of its paper's section 4.1."""

from pydantic import Field

from lbsn_core.methods.lbsn2vec import Lbsn2vec


class Plbsn2vec(Lbsn2vec):
    name = "plbsn2vec"
    title = "PLBSN2vec"
    summary = "LBSN2vec with walks that are less likely to step straight back or to stray far."

    rho: float = Field(
        default=0.8,
        ge=0.01,
        le=1,
        title="Return weight (ρ)",
        description="The weight of a step straight back. Lower makes a walk return less often.",
    )

    @property
    def bias(self) -> tuple[float, float, float]:
        return self.rho, 1.0, 0.5
