"""The titles of the method families, and named sets of methods."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from lbsn_core.methods.base import Family
from lbsn_core.methods.registry import list_methods

FAMILY_TITLES: dict[Family, str] = {
    "forecast": "Learned forecast",
    "embedding": "Graph embeddings",
    "recommender": "Published recommenders",
    "network": "Network formulas",
    "metadata": "Venue details",
    "floor": "Floors and rules",
}


@dataclass(frozen=True)
class Preset:
    """A set of method `names`, with a `title` and a one-sentence `summary` for users."""

    title: str
    summary: str
    names: tuple[str, ...]

    def select_names(self, available: Collection[str]) -> list[str]:
        """Return those of `names` that are in `available`."""
        return [name for name in self.names if name in available]


PRESETS = {
    "quick": Preset(
        "Quick look",
        "Methods that take seconds at most.",
        ("item-knn", "nbi", "cf", "nearby-nbi"),
    ),
    "strong": Preset(
        "Strong baselines",
        "The published recommenders that reviewers ask for, and NBI.",
        ("bpr", "ease", "ials", "item-knn", "lightgcn", "usg", "nbi"),
    ),
    "embedding-paper": Preset(
        "Embedding paper",
        "The methods of “Finding Potential Propagators and Customers in Location-Based Social "
        "Networks”.",
        ("lbsn2vec", "plbsn2vec", "node2vec", "line", "graphgan"),
    ),
    "link-paper": Preset(
        "Link paper",
        "The methods of “Link prediction in Foursquare network”.",
        (
            *("nbi", "cf", "grm", "assortativity", "nbi-mod", "nbi-us", "nbi-2step", "nbi-time"),
            *("location", "venue-type"),
        ),
    ),
}


def group_by_family(names: Iterable[str]) -> dict[Family, list[str]]:
    """Return the registered method `names` by family, both in the order of `list_methods`."""
    selected = set(names)
    groups: dict[Family, list[str]] = {}
    for name, cls in list_methods().items():
        if name in selected:
            groups.setdefault(cls.family, []).append(name)
    return groups
