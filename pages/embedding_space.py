"""A 2D or 3D projection of a model's user and venue vectors, with nearest neighbours."""

import streamlit as st

from lbsn_ui.components.nodes import pick_node
from lbsn_ui.components.summaries import get_default_venue
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import EmptyState
from lbsn_ui.shell.frame import open_page
from lbsn_ui.views.embedding_space import controls, models, panels
from lbsn_ui.views.embedding_space.sections import SpaceView
from lbsn_ui.views.embedding_space.zoom import install_zoom_keeper

with open_page("Embedding space", "Which users and venues does a model find alike?") as page:
    search_column, model_column, second_column = st.columns([7, 2, 2], vertical_alignment="bottom")
    with search_column:
        focus = pick_node(page, "Search for")
    with model_column:
        entry = models.pick_embedding(page)
    with second_column:
        second_entry = models.pick_second_embedding(page, entry)
    venue = page.dataset.venues.index.get_indexer([selection.get_value("venue") or ""])[0]
    if venue < 0:
        venue = get_default_venue(page)

    with st.container(horizontal=True, vertical_alignment="center"):
        scheme_container = st.container(width=240)  # Its default depends on the projection.
        is_umap = controls.pick_mode("Projection", "UMAP", "PCA") == "UMAP"
        is_2d = controls.pick_mode("Dimensions", "2D", "3D") == "2D"
        is_lasso = controls.pick_mode("Tool", "Click", "Lasso", disabled=not is_2d) == "Lasso"
        has_labels, umap = controls.pick_options(page.dataset)
        with st.popover("Vectors", icon=":material/import_export:"):
            downloads = st.container()
            models.show_vector_import(page)

    with st.container():
        space = models.get_trained_space(page, entry)
    if space is None:
        raise EmptyState("The space appears here once this model is trained.")
    with downloads:
        panels.show_vector_downloads(space, entry.label)

    install_zoom_keeper()
    view = SpaceView(page, [entry, second_entry] if second_entry else [entry], focus, venue)
    left, right = st.columns(2 if second_entry else [3, 2], gap="medium")
    view.load_projections([left, right], 2 if is_2d else 3, umap if is_umap else None)
    with scheme_container:
        scheme = controls.pick_scheme(page.dataset, view.get_clearest_scheme())
    view.show_projections(scheme, has_labels, is_lasso)
    if second_entry:
        *table_columns, map_column = st.columns(3, gap="medium")
    else:
        map_column, table_columns = right.container(), [right.container()]
    with map_column:
        view.show_selection()
    view.show_neighbours(table_columns)
