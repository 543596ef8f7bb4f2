from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lbsn_core.explore.clusters import find_labelled_clusters
from lbsn_core.explore.geography import find_areas
from lbsn_core.explore.naming import is_readable, make_distinct, name_areas
from lbsn_core.explore.projection import EmbeddingSpace
from lbsn_core.methods.embedding_model import EmbeddingModel
from tests.explore.districts import (
    CATEGORIES,
    DISTRICTS,
    build_district_city,
    build_grouped_vectors,
)

BEARINGS = ["4 km north", "6 km east", "8 km south", "10 km west"]
LANDMARKS = np.array(["Pier 17", "Zoo", "Mill", "Quay"])
NO_COORDINATES = {"lat": np.nan, "lon": np.nan}
CODES = np.array(["c1", "c22", "c333", "4bf58dd8d48988d116941735"])


def label_districts(dataset, kind=slice(None), **options):
    """Return the label of each district's cluster, among the nodes that `kind` selects."""
    space = EmbeddingSpace(EmbeddingModel(dataset, build_grouped_vectors(DISTRICTS)))
    projection = space.project_pca(2)
    clusters = find_labelled_clusters(projection, space.nodes[kind], 4, **options)
    centres = pd.DataFrame(projection.positions).groupby(np.tile(DISTRICTS, 2)).mean().to_numpy()
    distances = np.linalg.norm(centres[:, None] - np.stack(clusters["position"]), axis=2)
    return clusters["label"][distances.argmin(axis=1)].tolist()


@pytest.mark.parametrize(
    ("venue_columns", "expected"),
    [
        ({}, BEARINGS),
        ({"name": [f"v{n:03}" for n in range(96)]}, BEARINGS),
        ({"category": CODES[DISTRICTS]}, BEARINGS),
        ({"category": np.resize(CATEGORIES, 96)}, BEARINGS),
        ({"name": LANDMARKS[DISTRICTS]}, [f"Near {name}" for name in LANDMARKS]),
        (
            {"category": CATEGORIES[DISTRICTS]},
            [f"{area} · {name}" for area, name in zip(BEARINGS, CATEGORIES, strict=True)],
        ),
        ({"category": CATEGORIES[DISTRICTS], **NO_COORDINATES}, CATEGORIES.tolist()),
    ],
)
def test_labels_come_from_area_and_over_represented_categories(venue_columns, expected):
    assert label_districts(build_district_city(**venue_columns)) == expected


def test_a_cluster_of_users_is_labelled_by_the_venues_that_they_visit():
    dataset = build_district_city(category=CATEGORIES[DISTRICTS])
    assert label_districts(dataset, slice(96)) == label_districts(dataset)


def test_a_cluster_that_spans_the_city_has_no_area():
    dataset = build_district_city(category=CATEGORIES[DISTRICTS])
    order = np.arange(96).reshape(4, 24).T.ravel()
    shuffled = {axis: dataset.venues[axis].to_numpy()[order] for axis in ("lat", "lon")}
    labels = label_districts(replace(dataset, venues=dataset.venues.assign(**shuffled)))
    assert labels == CATEGORIES.tolist()


def test_a_cluster_that_surrounds_the_city_is_its_outskirts():
    dataset = build_district_city()
    angles, venues = np.linspace(0, 2 * np.pi, 24, endpoint=False), dataset.venues.copy()
    venues.loc[DISTRICTS == 0, ["lat", "lon"]] = 0.3 * np.c_[np.sin(angles), np.cos(angles)]
    labels = label_districts(replace(dataset, venues=venues))
    assert labels[0] == "Outskirts" and not any("Outskirts" in label for label in labels[1:])


def test_communities_stand_in_for_areas_and_coded_categories():
    dataset = build_district_city(category=CODES[DISTRICTS], **NO_COORDINATES)
    labels = label_districts(dataset, communities=DISTRICTS)
    assert labels == [f"Community {number}" for number in (1, 2, 3, 4)]
    assert sorted(label_districts(dataset)) == ["Mixed", "Mixed (2)", "Mixed (3)", "Mixed (4)"]


def test_labels_that_are_equal_after_truncation_are_extended():
    dataset = build_district_city(name="Starbucks " + LANDMARKS[DISTRICTS])
    labels = label_districts(dataset, communities=DISTRICTS, truncate=lambda name: name[:9])
    assert len(set(labels)) == 4 and labels.count("Near Starbucks") == 1
    assert sum(label.startswith("Near Starbucks · Community") for label in labels) == 3


def test_areas_have_bearings_across_the_antimeridian_and_coordinates_when_remote():
    dataset = build_district_city()
    venues = dataset.venues.assign(lon=(dataset.venues["lon"] + 360) % 360 - 180)
    venues.loc["v000", ["lat", "lon"]] = -33.87, 151.21
    dataset = replace(dataset, venues=venues)
    assert set(name_areas(dataset, find_areas(dataset, 5))) == {*BEARINGS, "33.87°S 151.21°E"}


def test_codes_are_not_readable():
    readable = ["Pier 17", "7-Eleven", "Café", "東京駅", "Coworkingspacesandcafes"]
    codes = ["17", "c126", "venue_17", "49bbd6c0f964a520f4531fe3", " ", None]
    names = pd.Series(readable + codes, dtype="str")
    assert names[is_readable(names)].tolist() == readable


def test_make_distinct_skips_a_suffix_that_is_taken():
    assert make_distinct(["a", "a (2)", "a"]) == ["a", "a (2)", "a (3)"]
