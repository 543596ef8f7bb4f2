"""Imported scores and vectors in the API, the workspace and job processes."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import lbsn
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.methods.imported import ImportedScores, ImportedVectors, describe_missing_pairs
from lbsn_core.services.experiments import ExperimentJob, run_experiment
from lbsn_core.services.import_store import ImportRepository
from lbsn_core.services.imports import import_results
from lbsn_core.services.models import list_stored_models, load_or_fit_model
from lbsn_core.storage.workspace import Workspace
from tests.builders import make_random_dataset, parse_dataset
from tests.external_model import compute_nbi_scores

DATASET = make_random_dataset(users=150, venues=60, checkins=500, ties=400)
SMALL = parse_dataset("a:x b:x c:y a:y b:z late:x a:new", "a-b b-c")
SMALL_SETTINGS = ComparisonSettings(
    methods=["nbi"], protocol={"cutoff": "2020-01-06", "min_visitors": 1}
)


def import_scores(*rows):
    table = pd.DataFrame(rows, columns=["user", "venue", "score"])
    return import_results(ImportedScores(label="mine"), [table], SMALL, SMALL_SETTINGS)


@pytest.mark.parametrize("lowest", [-1e6, 0, 1e-30])
def test_missing_pairs_rank_last_and_are_counted(lowest):
    method = import_scores(("a", "x", lowest), ("b", "x", 5), ("c", "x", -np.inf))
    model = pickle.loads(pickle.dumps(method)).fit(SMALL)  # As a worker receives it.
    assert list(lbsn.rank(model, "customers", "x")["user"][:2]) == ["b", "a"]
    assert describe_missing_pairs(model)[0].startswith("2 of the 4 pairs")
    scores = model.pair_scores(np.array([0, 2]), SMALL.venue_indices(["x", "x"]))
    assert scores[0] > scores[1]


def test_a_node_without_a_vector_ranks_below_an_opposite_one():
    vectors = pd.DataFrame([[1, 0], [-1, 0], [2, 0]], ["user:b", "user:c", "venue:x"])
    model = import_results(ImportedVectors(label="mine"), [vectors], SMALL, None).fit(SMALL)
    ranking = lbsn.rank(model, "customers", "x", top=2)
    assert ranking[["user", "score"]].to_numpy().tolist() == [["b", 1], ["c", -1]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("late", "x", 1), "1 user found only in the test period, such as 'late'.*leakage"),
        (("a", "new", 1), "1 venue found only in the test period, such as 'new'.*leakage"),
        (("A", "x", 1), "1 user that this dataset lacks"),
    ],
)
def test_ids_outside_the_training_data_are_refused(row, message):
    with pytest.raises(lbsn.InputError, match=message):
        import_scores(("a", "x", 1), row)


def test_tables_and_arrays_give_one_row_and_several_files_are_fits():
    split = lbsn.split(DATASET)
    table, history = compute_nbi_scores(split.train), split.history
    wide = table.pivot(index="user", columns="venue", values="score").fillna(0)
    dense = wide.reindex(index=history.users.index, columns=history.venues.index).to_numpy()
    noisy = [dense + np.random.default_rng(seed).random(dense.shape) for seed in range(3)]
    scores = {"long": table, "wide": wide[::-1], "dense": dense, "sparse": sp.csr_array(dense)}
    result = lbsn.evaluate(DATASET, "nbi", scores=scores | {"noisy": noisy}, task="customers")
    values = dict(zip(result.methods, result.values("customers", "ndcg", 50), strict=True))
    for name in scores:
        assert (values[name] == values["nbi"]).all()
    assert len(np.unique(values["noisy"].sum(axis=1))) == result.fits["fits"]["noisy"] == 3
    assert {name for name, note in result.notes.items() if "rank last" in note} == {
        "long",
        "sparse",
    }
    with pytest.raises(lbsn.InputError, match="are the same"):
        lbsn.evaluate(DATASET, scores={"copies": [dense, dense, dense]})


def test_a_job_reads_stored_imports_and_only_for_their_split(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.add_dataset(DATASET, "Test")
    settings, split = ComparisonSettings(methods=["nbi"], tasks=["customers"]), lbsn.split(DATASET)
    sources = [compute_nbi_scores(split.train)]
    repository = ImportRepository(workspace, DATASET)
    repository.save_import(import_results(ImportedScores(label="m"), sources, DATASET, settings))
    (stored,) = repository.list_imports()
    settings = ComparisonSettings(methods=["nbi", stored], tasks=["customers"])
    ExperimentJob.from_settings(settings, DATASET.digest).execute(workspace, lbsn.Run(threads=1))
    values = lbsn.Workspace(tmp_path).open_run("Test", settings.key).values("customers", "ndcg")
    assert (values[0] == values[1]).all()

    earlier = ComparisonSettings(methods=[stored], protocol={"train_share": 0.6})
    with pytest.raises(lbsn.InputError, match="trained on another split"):
        run_experiment(earlier, DATASET, workspace=workspace)
    repository.delete_import(stored)
    with pytest.raises(lbsn.InputError, match="not stored"):
        run_experiment(ComparisonSettings(methods=[stored]), DATASET, workspace=workspace)


def test_imported_vectors_become_a_model_that_erasure_deletes(tmp_path):
    workspace, history = lbsn.Workspace(tmp_path / "workspace"), lbsn.split(DATASET).history
    workspace.save_dataset(DATASET, "Test")
    vectors = np.random.default_rng(0).normal(size=(history.n_users + history.n_venues, 4))
    lbsn.evaluate(DATASET, vectors={"mine": vectors}, task="customers", workspace=workspace)
    storage, user = Workspace(workspace.root), history.users.index[0]
    (entry,) = list_stored_models(storage, DATASET.digest)
    model = load_or_fit_model(storage, DATASET, entry.method, lbsn.Run())
    assert entry.label == "mine (imported)"
    assert model.user_vectors[DATASET.user_indices([user])[0]] == pytest.approx(vectors[0])
    assert list(workspace.list_runs("Test")["command"]) == ["evaluate"]

    lbsn.erase([user], workspace=workspace)
    assert user not in workspace.open_dataset("Test").users.index
    assert not [*workspace.root.rglob("imports/*"), *workspace.root.rglob("models/*")]
