"""Consent and suppression on the Propagator network page."""

import networkx as nx
import numpy as np

from lbsn_core.explore.contagion import Contagion, export_graphml
from lbsn_core.services.models import load_or_fit_model
from lbsn_core.services.suppression import update_entries
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.run import Run
from tests.ui.support import METHOD, NETWORK, get_text


def test_shortcuts_and_downloads_skip_suppressed_users(open_page, tmp_path):
    workspace = Workspace(tmp_path)
    entry = workspace.add_dataset(NETWORK, "Test")
    open_page("network", NETWORK, venue="v3")  # Stores the model.
    model = load_or_fit_model(workspace, NETWORK, METHOD, Run())
    contagion = Contagion.from_model(model, NETWORK.venues.index.get_loc("v3"))
    first, second = contagion.order[:2]
    follower, *others = NETWORK.followers[[second]].indices
    ids = NETWORK.users.index
    update_entries(workspace, entry.key, ids[[first, follower]])

    app = open_page("network", NETWORK, venue="v3")
    assert app.segmented_control[0].value == 2 and "1" not in app.segmented_control[0].options
    assert "who may not be contacted" in get_text(app)
    suppressed = np.arange(NETWORK.n_users) == follower
    graph = nx.parse_graphml(export_graphml(contagion, second, suppressed))
    assert set(graph) == set(ids[[second, *others]])
