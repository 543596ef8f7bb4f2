"""Numbered map markers, offset in pixels so that none hides another."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pydeck as pdk
from pydeck.types import String
from scipy.spatial.distance import cdist

from lbsn_core.utils.arrays import Floats
from lbsn_ui.components import maps

MAX_NUMBERED_RANK = 25
SPACING_PIXELS = 24


def build_rank_layers(
    name: str, groups: Mapping[str, pd.DataFrame], zoom: float, obstacles: pd.DataFrame
) -> list[pdk.Layer]:
    """Return layers with a dot for each ranked point, and a number for the best ones.

    Args:
        groups: For each colour, a table with `lat`, `lon`, `rank` and `tip`.
        zoom: The zoom at which the numbers overlap neither each other nor `obstacles`.
    """
    if not groups:
        return []
    points = pd.concat(rows.assign(colour=colour) for colour, rows in groups.items())
    numbered = points[points["rank"] <= MAX_NUMBERED_RANK].dropna(subset="lat")
    numbered = numbered.sort_values("rank", kind="stable")
    offsets = find_free_offsets(
        maps.project_to_pixels(numbered, zoom),
        maps.project_to_pixels(obstacles.dropna(subset="lat"), zoom),
    )
    numbered = numbered.assign(label=numbered["rank"].astype("str"), offset=offsets.tolist())
    dots = [
        maps.build_point_layer(f"{name}-{colour}", rows, maps.convert_to_rgba(colour), 3.5)
        for colour, rows in groups.items()
    ]
    return dots + [
        pdk.Layer(
            "TextLayer",
            maps.convert_to_records(rows),
            id=f"{name}-{colour}-labels",
            get_position=["lon", "lat"],
            get_pixel_offset="offset",
            get_text="label",
            get_size=12,
            get_color=maps.choose_text_colour(colour),
            font_family=String("sans-serif"),
            font_weight=700,
            background=True,
            background_padding=[4, 3],
            background_border_radius=8,
            get_background_color=maps.convert_to_rgba(colour),
            get_border_color=[255, 255, 255],
            get_border_width=1,
            pickable=True,
        )
        for colour, rows in numbered.groupby("colour")
    ]


def find_free_offsets(positions: Floats, obstacles: Floats) -> Floats:
    """Return, in order, a short offset that keeps each position `SPACING_PIXELS` from the others.

    All arrays have a row of (x, y) pixels per point.
    """
    reach = 2 * int(np.sqrt(len(positions) + len(obstacles))) + 2
    steps = np.arange(-reach, reach + 1) * SPACING_PIXELS / 2
    candidates = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
    candidates = candidates[np.argsort(np.hypot(*candidates.T), kind="stable")]
    occupied, offsets = obstacles, np.zeros_like(positions)
    for index, position in enumerate(positions):
        distances = cdist(position + candidates, occupied)
        offsets[index] = candidates[np.argmax((distances >= SPACING_PIXELS - 1e-6).all(axis=1))]
        occupied = np.vstack([occupied, position + offsets[index]])
    return offsets
