import io
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist, pdist

from lbsn_core.explore.clusters import find_labelled_clusters
from lbsn_core.explore.nodes import count_links, describe_nodes, select_most_active
from lbsn_core.explore.projection import EmbeddingSpace, Projection, UmapSettings
from lbsn_core.explore.projector_export import export_projector_zip
from lbsn_core.methods.embedding_model import EmbeddingModel
from lbsn_core.services.models import MODELS
from lbsn_core.services.projections import UmapJob
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.matrices import normalise_rows
from lbsn_core.utils.record import Record
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset, parse_dataset


def create_random_embedding(dataset, seed=0, dimensions=6):
    shape = dataset.n_users + dataset.n_venues, dimensions
    return EmbeddingModel(dataset, np.random.default_rng(seed).standard_normal(shape, np.float32))


def create_two_cluster_embedding():
    """Return a model whose even and odd nodes point in opposite directions, a category each."""
    dataset = make_random_dataset()
    categories = np.where(np.arange(dataset.n_venues) % 2, "Odd", "Even")
    model = create_random_embedding(
        replace(dataset, venues=dataset.venues.assign(category=categories))
    )
    model.vectors[:, 0] += np.where(np.arange(len(model.vectors)) % 2, 20, -20)
    return model


def test_neighbours_use_cosine_distance_over_unprojected_nodes_too():
    model = create_random_embedding(make_random_dataset())
    model.vectors[5] = 0
    space = EmbeddingSpace(model, max_nodes=10)
    distances = pd.Series(cdist(model.vectors[[70]], model.vectors, "cosine")[0]).drop([5, 70])
    expected = pd.concat([distances.loc[:59].nsmallest(4), distances.loc[60:].nsmallest(4)])
    assert space.find_nearest(70, 4).to_dict() == pytest.approx(expected.to_dict(), abs=1e-6)
    assert space.find_nearest(70, 4).is_monotonic_increasing
    assert len(space.find_nearest(70, 1000)) == 88 and space.find_nearest(5, 4).empty


def test_directions_equal_the_unit_vectors_that_stored_fingerprints_hash():
    model = create_random_embedding(make_random_dataset())
    assert EmbeddingSpace(model).directions.tobytes() == normalise_rows(model.vectors).tobytes()


def test_full_rank_pca_preserves_distances():
    space = EmbeddingSpace(create_random_embedding(make_random_dataset(), dimensions=2))
    assert pdist(space.project_pca(3).positions) == pytest.approx(pdist(space.directions), abs=1e-5)


def test_three_nodes_suffice_for_pca_but_not_for_umap():
    space = EmbeddingSpace(create_random_embedding(parse_dataset("a:x b:x")))
    projection = space.project_pca(3)
    assert projection.positions.shape == (3, 3) and np.isfinite(projection.positions).all()
    assert find_labelled_clusters(projection, space.nodes)["label"].tolist() == ["Mixed"]
    with pytest.raises(InputError, match="at least 10"):
        space.project_umap(2, UmapSettings(), Run())


def test_select_most_active_balances_users_and_venues():
    dataset = make_random_dataset()
    links, nodes = count_links(dataset), np.arange(90)
    selected = select_most_active(dataset, nodes, 20)
    assert (selected < 60).sum() == (selected >= 60).sum() == 10
    assert links[selected[:10]].min() >= links[np.setdiff1d(nodes[:60], selected)].max()
    assert len(select_most_active(dataset, nodes, 80)) == 80


def test_an_unprojected_node_is_positioned_among_similar_nodes():
    projection = EmbeddingSpace(create_two_cluster_embedding(), max_nodes=30).project_pca(2)
    sides = np.sign(projection.get_positions(np.arange(90))[:, 0])
    assert len(projection.positions) == 30
    assert (sides[::2] == sides[0]).all() and (sides[1::2] == -sides[0]).all()


def test_polygon_selection_handles_a_concave_polygon():
    space = EmbeddingSpace(create_random_embedding(make_random_dataset()))
    positions = np.random.default_rng(0).uniform(0, 4, (90, 2))
    notch = Delaunay([(4, 0), (0, 4), (1, 1)]).find_simplex(positions) >= 0
    triangle = Delaunay([(0, 0), (4, 0), (0, 4)]).find_simplex(positions) >= 0
    inside = Projection(space, positions, "").select_in_polygon([0, 4, 1, 0], [0, 0, 1, 4])
    assert inside.tolist() == np.flatnonzero(triangle & ~notch).tolist()


def test_a_user_and_a_venue_with_one_id_are_distinct_nodes():
    table = describe_nodes(parse_dataset("7:7 007:7"), np.array([2, 0, 1, 2]))
    assert table["name"].tolist() == ["Venue 7", "User 007", "User 7", "Venue 7"]


def test_projector_rows_stay_aligned_when_names_contain_separators():
    dataset = parse_dataset("a:w a:x a:y a:z")
    names = ["tab\there", "two\r\nlines\u2028", '=1+1 "q", <b>', "unlearned"]
    model = create_random_embedding(replace(dataset, venues=dataset.venues.assign(name=names)))
    model.vectors[4] = 0
    archive = zipfile.ZipFile(io.BytesIO(export_projector_zip(EmbeddingSpace(model))))
    rows = [line.split("\t") for line in archive.read("metadata.tsv").decode().splitlines()]
    assert {len(row) for row in rows} == {5}
    assert [row[0] for row in rows[1:]] == ["User a", "tab here", "two  lines ", "'" + names[2]]
    vectors = np.loadtxt(archive.open("vectors.tsv"), delimiter="\t")
    assert vectors == pytest.approx(model.vectors[:4], rel=1e-5)


def test_a_retrained_model_does_not_reuse_the_stored_projection(tmp_path):
    workspace, dataset = Workspace(tmp_path), make_random_dataset()
    digest = workspace.add_dataset(dataset, "d").digest
    old, new = create_random_embedding(dataset, seed=0), create_random_embedding(dataset, seed=1)
    job = UmapJob(dataset=digest, model="m", vectors=EmbeddingSpace(old).fingerprint)
    changes = [
        {"vectors": EmbeddingSpace(new).fingerprint},
        {"dimensions": 3},
        {"settings": UmapSettings(neighbours=5)},
    ]
    assert len({job.key, *(job.model_copy(update=change).key for change in changes)}) == 4
    with pytest.raises(InputError, match="deleted"):
        job.execute(workspace, Run())
    record = Record({"method": {"method": "node2vec"}}, arrays={"vectors": new.vectors})
    workspace.save_result(digest, MODELS, "m", record)
    with pytest.raises(InputError, match="trained again"):
        job.execute(workspace, Run())
