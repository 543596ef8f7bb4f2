"""The preview of a method's random walks, which needs no training."""

from dataclasses import dataclass

import numpy as np
import pydeck as pdk
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from lbsn_core.explore.walk_preview import (
    WalkPreview,
    WalkSummary,
    find_main_category,
    summarise_walks,
)
from lbsn_core.methods.embedding import WalkMethod
from lbsn_core.methods.lbsn2vec import Lbsn2vec
from lbsn_core.utils.arrays import Indices
from lbsn_core.utils.run import MAX_SEED
from lbsn_ui.components import maps
from lbsn_ui.components.charts import BLUE, GREY, VENUE, assign_colours
from lbsn_ui.components.nodes import (
    get_coordinates,
    get_node_point,
    get_ties_label,
    pick_node,
    select_clicked_row,
)
from lbsn_ui.components.summaries import get_category_totals
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.text import escape_markdown
from lbsn_ui.views.train import walk_figures as figures
from lbsn_ui.views.train.walk_figures import LINE_COLOUR, format_percent, get_reached_venues

WALK_COUNT = 2000
MAX_VENUES = 400
_AFFINITIES = {
    "Social affinity alone": {"social_weight": 1.0, "covisit_weight": 0.0},
    "Co-visiting affinity alone": {"social_weight": 0.0, "covisit_weight": 1.0},
}


@dataclass(frozen=True)
class WalkOptions:
    """`length` is in nodes. Of the `WALK_COUNT` walks, the first `drawn_count` are drawn."""

    length: int = 7
    drawn_count: int = 12
    seed: int = 0


def show_walk_preview(page: Page, method: WalkMethod, details: DeltaGenerator) -> None:
    """Show walks of `method` from the selected node, and an expander with more in `details`.

    Raises `InputError` if that node has no link.
    """
    start, body = pick_node(page, "Walks from"), st.container()
    with st.popover("Preview options", icon=":material/tune:", type="tertiary"):
        options = _pick_options()
    with body:
        view = WalkView(page, type(method), start, options)
        walks, summary = view.generate_walks(method)
        view.show_metrics(summary)
        view.show_walks(walks, summary)
    expander = details.expander("More about these walks", key="walk-details", bind="query-params")
    if expander.open:
        with expander:
            view.show_mix(summary)
            if isinstance(method, Lbsn2vec):
                view.show_affinities(method)


def _pick_options() -> WalkOptions:
    default = WalkOptions()
    length_help = "At 7, a walk is the start and its default training window."
    count_help = f"The figures always use {WALK_COUNT:,} walks."
    return WalkOptions(
        st.slider(
            "Nodes in a walk",
            3,
            80,
            default.length,
            help=length_help,
            key="walk-nodes",
            bind="query-params",
        ),
        st.slider(
            "Walks drawn",
            1,
            50,
            default.drawn_count,
            help=count_help,
            key="walks-drawn",
            bind="query-params",
        ),
        st.number_input(
            "Preview seed",
            0,
            MAX_SEED,
            help="Another seed draws other walks.",
            key="walk-seed",
            bind="query-params",
        ),
    )


class WalkView:
    """Walks from the node `start`, with the category colours and map extent that they share."""

    def __init__(self, page: Page, cls: type[WalkMethod], start: int, options: WalkOptions) -> None:
        self.page, self.start, self.options, dataset = page, start, options, page.dataset
        self.has_map = "coordinates" in dataset.features
        self.origin = get_coordinates(page, np.array([start])).iloc[0]
        # Colours and extent come from the defaults, so that the sliders do not change them.
        _, reference = self.generate_walks(cls(), WalkOptions())
        self.category, categories = find_main_category(dataset, start), reference.categories.index
        leading = dict.fromkeys([self.category, *categories] if self.category else categories)
        self.colours = assign_colours(list(leading)[:7], get_category_totals(page).index)
        venues = get_reached_venues(page, reference).index.to_numpy()[:MAX_VENUES]
        self.extent = get_coordinates(page, np.r_[venues, [start] * (1 + len(venues) // 8)])

    def generate_walks(
        self, method: WalkMethod, options: WalkOptions | None = None
    ) -> tuple[Indices, WalkSummary]:
        """Return `WALK_COUNT` walks of `method` and their summary. `options` replace the view's."""
        dataset, options = self.page.dataset, options or self.options
        arguments = method, self.start, WALK_COUNT, options.length, options.seed

        def generate() -> tuple[Indices, WalkSummary]:
            preview = self.page.get_cached("walk preview", lambda: WalkPreview(dataset))
            walks = preview.generate_walks(*arguments)
            return walks, summarise_walks(dataset, walks, self.origin)

        return self.page.get_cached(("walks", *arguments), generate)

    def show_metrics(self, summary: WalkSummary) -> None:
        """Show the first four available metrics of `summary`."""
        metrics = figures.list_walk_metrics(self.page, summary, self.category)
        with st.container(horizontal=True, horizontal_alignment="distribute", gap="xsmall"):
            for label, value, help_text in metrics[:4]:
                st.metric(label, value, help=help_text, width="content")

    def show_walks(self, walks: Indices, summary: WalkSummary) -> None:
        """Show the first `options.drawn_count` of `walks` on a map, or as rows without one."""
        page, colours, count = self.page, self.colours, self.options.drawn_count
        if not self.has_map:
            figures.show_walk_rows(page, walks[:count], colours)
            st.caption(f"Each row is one of {WALK_COUNT:,} walks. {maps.NO_MAP_NOTE}")
            return
        self._show_map(summary, "walks", 290, *figures.build_walk_layers(page, walks[:count]))
        legend = {**colours, "Other venues": GREY} if colours else {"Venues reached": BLUE}
        walks_label = f"{count} of {WALK_COUNT:,} walks"
        maps.show_legend({"Start": VENUE, walks_label: LINE_COLOUR, **legend})
        note = "Click a point to start there. "
        if (total := len(get_reached_venues(page, summary))) > MAX_VENUES:
            note += f"Showing the {MAX_VENUES} most reached of {total:,} venues, and the start. "
        st.caption(note + maps.PEOPLE_NOTE)

    def show_mix(self, summary: WalkSummary) -> None:
        """Show the categories of `summary`, or else its most reached venues."""
        st.markdown("**Category mix**" if self.colours else "**Venues reached most**")
        self._show_bars(summary, "mix" if self.colours else "venues-reached", 220)

    def show_affinities(self, method: Lbsn2vec) -> None:
        """Show two columns of walks of `method`, each with one affinity weight set to 0."""
        dataset = self.page.dataset
        st.markdown("**Social against co-visiting affinity**")
        if "friendships" not in dataset.features:
            st.caption(
                "Affinities and α steer a walk among friends, and this dataset has no friendships. "
                "Add or infer them on the Data page."
            )
            return
        st.caption(
            f"Walks along {get_ties_label(dataset)} with one affinity at a time, as in Figure 1 of "
            "the LBSN2vec paper. On its data, co-visiting kept closer to the start's category."
        )
        variants = [method.model_copy(update=weights) for weights in _AFFINITIES.values()]
        summaries = [self.generate_walks(variant)[1] for variant in variants]
        max_share = max(figures.get_category_shares(each, self.colours).max() for each in summaries)
        columns, prefix = st.columns(2, border=True), "mix" if self.colours else "reached"
        for column, title, summary in zip(columns, _AFFINITIES, summaries, strict=True):
            details = f" · {format_percent(summary.return_rate)} return"
            if self.category is not None:
                share = format_percent(summary.same_category)
                details = f" · {share} in {escape_markdown(self.category)}{details}"
            with column:
                st.markdown(f"**{title}** :gray[{details}]")
                if self.has_map:
                    self._show_map(summary, title, 280)
                self._show_bars(summary, f"{prefix}-{title}", 190, max_share)
        if self.has_map:
            st.caption(
                f"Each map shows at most the {MAX_VENUES} most reached venues, and the start."
            )

    def _show_bars(self, summary: WalkSummary, key: str, height: int, max_share: float = 0) -> None:
        if self.colours:
            figures.show_category_mix(summary, self.colours, key, height, max_share)
        else:
            reached = get_reached_venues(self.page, summary)
            figures.show_most_reached(self.page, reached, key, height)

    def _show_map(self, summary: WalkSummary, key: str, height: int, *overlays: pdk.Layer) -> None:
        """Show the reached venues, sized by arrivals, beneath `overlays` and the start."""
        page, colours = self.page, self.colours
        reached = get_reached_venues(page, summary)[:MAX_VENUES]
        venues = reached.index.to_numpy() - page.dataset.n_users
        category = page.dataset.venues["category"].iloc[venues]
        points = maps.get_venue_points(page, venues).assign(
            radius=(1.5 + height / 60 * np.sqrt(reached / max(reached.max(), 10))).round(1).array,
            colour=category.map(colours).fillna(GREY) if colours else BLUE,
        )
        layers = [*maps.build_coloured_point_layers("reached", points, 0.75), *overlays]
        layers += maps.build_marker_layers("start", get_node_point(page, self.start), VENUE, 11)
        view = maps.fit_view(self.extent, 0.9, 0.85 * height, self.origin.to_frame().T)
        maps.show_map(layers, view, key, select_clicked_row, height)
