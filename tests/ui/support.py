"""Datasets with missing features, and helpers that run and inspect an `AppTest`."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.ties import TieRule
from lbsn_core.methods.registry import create_method
from tests.builders import make_random_dataset, parse_dataset

METHOD = create_method("plbsn2vec", dimensions=8, walks_per_node=2, walk_length=10)
NETWORK = make_random_dataset()


def build_incomplete_dataset():
    """Return a dataset where y has no metadata, z no check-ins, and user b no coordinates."""
    venues = {"category": ["Bar", None, "Gym"], "lat": [10, np.nan, 10], "lon": [20, np.nan, 20]}
    checkins = pd.DataFrame({"user": list("abcc"), "venue": list("xyxy")})
    friends = pd.DataFrame({"user": ["a"], "friend": ["b"]})
    return Dataset.from_tables(checkins, friends, pd.DataFrame(venues, index=list("xyz")))


DATASETS = {
    "three points": parse_dataset("a:x b:x"),
    "no times": replace(NETWORK, checkins=NETWORK.checkins[["user", "venue"]]),
    "no coordinates": replace(NETWORK, venues=NETWORK.venues.assign(lat=np.nan, lon=np.nan)),
    "directed": make_random_dataset(directed=True),
    "inferred": replace(NETWORK, tie_rule=TieRule()),
    "no ties": replace(NETWORK, ties=NETWORK.ties[:0]),
    "incomplete": build_incomplete_dataset(),
}


def run_app(target):
    """Run an `AppTest` or one of its widgets, assert that nothing raised, and return the app."""
    app = target.run()
    assert not app.exception, app.exception[0].stack_trace
    return app


def get_text(app):
    parts = [*app.markdown, *app.caption, *app.info, *app.error, *app.subheader]
    return " ".join([part.value for part in parts] + [metric.label for metric in app.metric])


def get_decks(app):
    return [json.loads(chart.proto.json) for chart in app.get("deck_gl_json_chart")]


def get_layer_rows(deck, id_prefix):
    layers = [layer for layer in deck["layers"] if layer["id"].startswith(id_prefix)]
    return [row for layer in layers for row in layer["data"]]
