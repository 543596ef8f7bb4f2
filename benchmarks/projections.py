"""PLBSN2vec's and geowalk's UMAP projections side by side, and how much structure each shows.

python -m benchmarks.projections DATA --out FILE.png [--credit TEXT]

Both have default parameters, seed 0, one thread, the default UMAP settings, and the colours of the
Embedding space page's areas. The dataset needs coordinates.
"""

from pathlib import Path

import click
import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from lbsn_core.cli.data_options import add_data_options
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.geometry import compute_coarse_centres
from lbsn_core.explore.agreement import measure_neighbour_agreement
from lbsn_core.explore.communities import find_communities
from lbsn_core.explore.geography import find_areas
from lbsn_core.explore.naming import name_areas
from lbsn_core.explore.nodes import get_node_coordinates
from lbsn_core.explore.projection import EmbeddingSpace, UmapSettings
from lbsn_core.methods.registry import create_method
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.run import Run
from lbsn_ui.components.charts import GREY, GROUP_COLOURS

METHOD_NAMES = "plbsn2vec", "geowalk"
# In pixels, at twice the saved size, which smooths the points.
PANEL_SIZE, MARGIN, POINT_RADIUS, FOOTER_HEIGHT = 1300, 110, 4, 150
TITLE_FONT, TEXT_FONT = ImageFont.load_default(44), ImageFont.load_default(32)


def draw_panel(positions: Floats, areas: Indices, title: str) -> Image.Image:
    """Return a square scatter plot. `areas` indexes `GROUP_COLOURS`, and is -1 for grey."""
    image = Image.new("RGB", (PANEL_SIZE, PANEL_SIZE), "white")
    canvas, colours = ImageDraw.Draw(image), [*GROUP_COLOURS, GREY]
    fractions = (positions - positions.min(axis=0)) / np.ptp(positions, axis=0)
    pixels = MARGIN + fractions * (PANEL_SIZE - 1.5 * MARGIN)
    for row in np.random.default_rng(0).permutation(len(pixels)):
        canvas.circle(pixels[row].tolist(), POINT_RADIUS, colours[areas[row]])
    canvas.text((PANEL_SIZE / 2, MARGIN / 2), title, "black", TITLE_FONT, "mm")
    return image


def join_panels(panels: list[Image.Image], area_names: list[str], credit: str) -> Image.Image:
    """Return `panels` in a row above a legend and `credit`, as a palette image of half the size."""
    image = Image.new("RGB", (PANEL_SIZE * len(panels), PANEL_SIZE + FOOTER_HEIGHT), "white")
    for index, panel in enumerate(panels):
        image.paste(panel, (index * PANEL_SIZE, 0))
    canvas, x, y = ImageDraw.Draw(image), float(MARGIN), PANEL_SIZE + FOOTER_HEIGHT / 4
    for name, colour in zip(area_names, GROUP_COLOURS, strict=False):
        canvas.circle((x, y), 12, colour)
        canvas.text((x + 24, y), name, "black", TEXT_FONT, "lm")
        x += canvas.textlength(name, TEXT_FONT) + 75
    canvas.text((MARGIN - 12, y + FOOTER_HEIGHT / 2.5), credit, "dimgrey", TEXT_FONT, "lm")
    return image.reduce(2).quantize(256, Image.Quantize.MAXCOVERAGE)


@click.command(help=__doc__)
@add_data_options
@click.option("--out", "output_path", type=Path, required=True)
@click.option("--credit", default="", help="The dataset's source, printed below the legend.")
def main(dataset: Dataset, output_path: Path, credit: str) -> None:
    areas, centres = find_areas(dataset, len(GROUP_COLOURS)), compute_coarse_centres(dataset)
    nodes = np.arange(dataset.n_users + dataset.n_venues)
    is_user = nodes < dataset.n_users
    node_areas = areas.assign_points(get_node_coordinates(dataset, centres, nodes))
    categories, _ = pd.factorize(dataset.venues["category"])
    groupings = {
        "area": node_areas,
        "area of venues": np.where(is_user, -1, node_areas),
        "area of users": np.where(is_user, node_areas, -1),
        "category": np.r_[np.full(dataset.n_users, -1), categories],
    }
    if "friendships" in dataset.features:
        communities = find_communities(dataset).labels
        groupings["community"] = np.r_[communities, np.full(dataset.n_venues, -1)]

    panels, agreements = [], {}
    for method in map(create_method, METHOD_NAMES):
        space = EmbeddingSpace(method.fit(dataset, Run(threads=1)))
        positions = space.project_umap(2, UmapSettings(), Run()).positions
        agreements[method.title] = {
            name: measure_neighbour_agreement(positions, groups[space.nodes])
            for name, groups in groupings.items()
        }
        title = f"{method.title}: agreement on area {agreements[method.title]['area']:.2f}"
        panels.append(draw_panel(positions, node_areas[space.nodes], title))
    join_panels(panels, name_areas(dataset, areas), credit).save(output_path, optimize=True)
    print(pd.DataFrame(agreements).T.round(2).to_string())


if __name__ == "__main__":
    main()
