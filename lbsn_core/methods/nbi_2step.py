"""NBI applied twice: section 4.4 of "Link prediction in Foursquare network"."""

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Method, Model
from lbsn_core.methods.nbi import NbiModel
from lbsn_core.utils.arrays import Arrays


class NbiTwoStep(Method):
    name = "nbi-2step"
    title = "NBI, two steps"
    summary = "NBI whose resource flows four times instead of two."

    def estimate_scoring_seconds(
        self, dataset: Dataset, venue_count: int, user_count: int
    ) -> float:
        # Twice the products of NBI, and the later ones are dense.
        return 3 * super().estimate_scoring_seconds(dataset, venue_count, user_count)

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return NbiModel(dataset, rounds=2)
