"""The colour and dash pattern, by Plotly's names, of each method in every chart and figure."""

import zlib
from collections import Counter
from collections.abc import Iterable

from lbsn_core.utils.palette import (
    BLUE,
    BROWN,
    GREEN,
    GREY,
    GROUP_COLOURS,
    OLIVE,
    ORANGE,
    PINK,
    PURPLE,
    RED,
    SKY,
)

# There are more methods than distinguishable colours, so the dash pattern varies too.
_STYLES = {
    "forecast": (RED, "solid"),
    "geowalk": (GREEN, "solid"),
    "plbsn2vec": (ORANGE, "solid"),
    "lbsn2vec": (BROWN, "solid"),
    "node2vec": (PURPLE, "solid"),
    "line": (OLIVE, "solid"),
    "graphgan": (PINK, "solid"),
    "nbi": (BLUE, "solid"),
    "nbi-mod": (ORANGE, "dash"),
    "nbi-us": (SKY, "solid"),
    "nbi-2step": (PURPLE, "dash"),
    "nbi-time": (RED, "dash"),
    "cf": (SKY, "dash"),
    "grm": (BROWN, "dash"),
    "assortativity": (PINK, "dash"),
    "ease": (OLIVE, "dash"),
    "ials": (GREEN, "longdash"),
    "bpr": (PINK, "longdash"),
    "lightgcn": (PURPLE, "longdash"),
    "item-knn": (BROWN, "longdash"),
    "usg": (ORANGE, "longdash"),
    "location": (GREEN, "dot"),
    "venue-type": (SKY, "dot"),
    "nearby-nbi": (BLUE, "dot"),
    "nearby": (ORANGE, "dot"),
    "repeat": (PURPLE, "dot"),
    "recent": (GREY, "solid"),
    "activity": (GREY, "dash"),
    "random": (GREY, "dot"),
}
_VARIANT_DASHES = ("dashdot", "longdashdot")


def get_method_style(label: str) -> dict[str, str]:
    """Return a `color` and a `dash`. An unknown `label` gets a colour derived from its CRC-32."""
    fallback = GROUP_COLOURS[zlib.crc32(label.encode()) % len(GROUP_COLOURS)]
    colour, dash = _STYLES.get(label, (fallback, _VARIANT_DASHES[0]))
    return {"color": colour, "dash": dash}


def get_method_colour(label: str) -> str:
    return get_method_style(label)["color"]


def assign_method_styles(labels: Iterable[str]) -> dict[str, dict[str, str]]:
    """Return a `color` and a `dash` for each of the `labels` of one chart, whatever their order.

    A built-in method at its defaults keeps its style. Any other label gets its method's colour if
    no other label uses it, or else the least used colour that no other version of its method has.
    """
    distinct = sorted(set(labels))
    styles = {label: get_method_style(label) for label in distinct if label in _STYLES}
    for label in (label for label in distinct if label not in _STYLES):
        name = label.split(" ")[0]
        counts = Counter(style["color"] for style in styles.values())
        versions = Counter(styles[each]["color"] for each in styles if each.split(" ")[0] == name)
        colours = get_method_colour(name), *GROUP_COLOURS
        colour = min(colours, key=lambda each: (versions[each], counts[each]))
        styles[label] = {"color": colour, "dash": _VARIANT_DASHES[counts[colour] % 2]}
    return styles
