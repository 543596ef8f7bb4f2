"""Network-based inference: section 3.1 of "Link prediction in Foursquare network"."""

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Method, Model
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.matrices import MatrixChain, normalise_row_sums, round_scores


class Nbi(Method):
    name = "nbi"
    title = "NBI"
    summary = "Spreads a unit from each venue a user has visited to its visitors, and on to theirs."

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return NbiModel(dataset)


class NbiModel(Model):
    """Resource flows from venues to their visitors and back, `rounds` times, in equal shares."""

    def __init__(self, dataset: Dataset, rounds: int = 1) -> None:
        super().__init__(dataset)
        round_trip = normalise_row_sums(dataset.visitors), normalise_row_sums(dataset.visited)
        self.flow = MatrixChain(dataset.visited, *round_trip * rounds)

    def scores(self, users: Indices, venues: Indices) -> Floats:
        return round_scores(self.flow.compute_block(users, venues))
