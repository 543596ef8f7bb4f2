"""The compiled trainer against a NumPy reference implementation, and against gensim."""

import os
import pickle
import subprocess
import sys
import threading
import tracemalloc
from itertools import batched
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit

from lbsn_core.embedding import gensim_trainer
from lbsn_core.embedding.kernels import run_in_batches
from lbsn_core.embedding.line import train_on_edges
from lbsn_core.embedding.negative_sampling import (
    GROUP_SIZE,
    MAX_POSITIVES,
    TILE_SIZE,
    NegativeSampler,
)
from lbsn_core.embedding.sampling import derive_stream_key
from lbsn_core.embedding.simd import allocate_aligned_rows
from lbsn_core.embedding.skipgram import train_on_walks
from lbsn_core.methods.registry import create_method
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.matrices import normalise_rows
from lbsn_core.utils.run import Run
from tests.builders import parse_dataset
from tests.embedding.planted import compute_community_auc, make_communities

ONE_THREAD = Run(threads=1)


@pytest.fixture(scope="module")
def gensim_server():
    command = gensim_trainer.build_script_command(Path(__file__).with_name("gensim_server.py"))
    pipe, environment = subprocess.PIPE, os.environ | {"PYTHONPATH": ""}
    with subprocess.Popen(
        [*command, gensim_trainer.SCRIPT], stdin=pipe, stdout=pipe, env=environment
    ) as process:
        yield process


@pytest.fixture
def shared_gensim(gensim_server, monkeypatch):
    """Run the gensim script of every fit in one process, since starting one takes seconds."""

    def run_script(argument, messages):
        pickle.dump((argument, b"".join(messages)), gensim_server.stdin)
        gensim_server.stdin.flush()
        return pickle.load(gensim_server.stdout)

    monkeypatch.setattr(gensim_trainer, "_run_script", run_script)


def apply_reference_step(inputs, outputs, sources, positives, negatives, weight, rate):
    """Take a gradient ascent step on each pair's log σ(source · positive) + `weight` × Σ log
    σ(−source · negative). `positives` has one row per source."""
    for index, tile in enumerate(negatives.reshape(-1, TILE_SIZE)):
        old_tile, tile_updates = outputs[tile], np.zeros((len(tile), outputs.shape[1]))
        scores = np.einsum("sd,spd->sp", inputs[sources], outputs[positives])
        positive_errors = rate * expit(-scores) * (index == 0)
        pair_counts = (positives[:, :, None] != tile).sum(axis=1)
        errors = -rate * weight * pair_counts * expit(inputs[sources] @ old_tile.T)
        for member, source in enumerate(sources):
            old_source = inputs[source].copy()
            inputs[source] += errors[member] @ old_tile
            for positive, error in zip(positives[member], positive_errors[member], strict=True):
                inputs[source] += error * outputs[positive]
                outputs[positive] += error * old_source
            tile_updates += np.outer(errors[member], old_source)
        np.add.at(outputs, tile, tile_updates)


def train_reference_on_walks(inputs, outputs, walks, radii, negatives, weight, rates):
    negative_rows = iter(negatives)
    for group, rate in enumerate(rates):
        members = walks[group * GROUP_SIZE : (group + 1) * GROUP_SIZE]
        for centre, radius in enumerate(radii[group]):
            contexts = [i for i in range(walks.shape[1]) if 0 < abs(i - centre) <= radius]
            for batch in batched(contexts, MAX_POSITIVES, strict=False):
                pairs = members[:, centre], members[:, batch]
                apply_reference_step(inputs, outputs, *pairs, next(negative_rows), weight, rate)


def make_random_rows(rng, row_count, dimensions, norm):
    rows = allocate_aligned_rows(row_count, dimensions)
    rows[:, :dimensions] = norm * normalise_rows(rng.normal(size=(row_count, dimensions)))
    return rows


@pytest.mark.parametrize(
    ("node_count", "dimensions", "window", "tile_count", "norm"),
    [(50, 100, 6, 1, 1), (3, 2, 2, 1, 1), (9, 16, 20, 2, 1), (200, 17, 1, 3, 7)],
)
def test_the_skipgram_kernel_matches_the_numpy_reference(
    node_count, dimensions, window, tile_count, norm
):
    rng = np.random.default_rng(0)
    inputs, outputs = (make_random_rows(rng, node_count, dimensions, norm) for _ in range(2))
    walks = rng.integers(node_count, size=(GROUP_SIZE + 3, 9), dtype=np.int32)
    radii = rng.integers(1, window + 1, (2, 9))
    negatives = rng.integers(node_count, size=(radii.sum(), tile_count * TILE_SIZE), dtype=np.int32)
    rates = np.array([0.025, 0.01])
    before, expected = inputs.copy(), (inputs.astype(float), outputs.astype(float))

    train_reference_on_walks(*expected, walks, radii, negatives, 1.25, rates)
    train_on_walks(inputs, outputs, walks.T.copy(), window, radii, negatives, 1.25, rates)
    np.testing.assert_allclose([inputs, outputs], expected, atol=2e-4)
    assert abs(inputs - before).max() > 0.05
    assert not inputs[:, dimensions:].any()


@pytest.mark.parametrize("order", [1, 2])
def test_the_line_kernel_matches_the_numpy_reference(order):
    rng = np.random.default_rng(0)
    inputs, contexts = (make_random_rows(rng, 60, 50, 2) for _ in range(2))
    tails = rng.integers(60, size=3 * GROUP_SIZE - 1, dtype=np.int32)
    heads = (tails + rng.integers(1, 60, len(tails), np.int32)) % 60
    negatives = rng.integers(60, size=(3, TILE_SIZE), dtype=np.int32)
    rates = np.array([0.03, 0.02, 0.01])
    expected = inputs.astype(float)
    expected_outputs = expected if order == 1 else contexts.astype(float)
    for group, rate in enumerate(rates):
        edges = slice(group * GROUP_SIZE, (group + 1) * GROUP_SIZE)
        pairs = tails[edges], heads[edges, None]
        apply_reference_step(expected, expected_outputs, *pairs, negatives[group], 1.25, rate)
    outputs = inputs if order == 1 else contexts
    train_on_edges(inputs, outputs, tails, heads, negatives, 1.25, rates)
    np.testing.assert_allclose(inputs, expected, atol=1e-5)


def test_negatives_are_sampled_by_frequency_to_the_power_three_quarters():
    sampler = NegativeSampler(np.array([1, 0, 16, 81]), 5)
    samples = sampler.sample_negatives(40_000, derive_stream_key(0))
    shares = np.bincount(samples.ravel()) / samples.size
    np.testing.assert_allclose(shares, np.array([1, 0, 8, 27]) / 36, atol=0.003)
    assert shares[1] == 0


@pytest.mark.parametrize(
    ("node_count", "negative_count", "positive_count", "sample_count"),
    [(200, 1, 4, 4), (200, 5, 4, 4), (200, 12, 4, 12), (50, 5, 4, 8), (50, 5, 1, 4)],
)
def test_the_weights_of_a_pairs_negatives_sum_to_the_negative_count(
    node_count, negative_count, positive_count, sample_count
):
    sampler = NegativeSampler(np.ones(node_count, int), negative_count, positive_count)
    assert sampler.sample_negatives(3, derive_stream_key(0)).shape == (3, sample_count)
    assert sampler.weight * sample_count == pytest.approx(negative_count)


@pytest.mark.parametrize(
    ("hub", "settings"),
    [
        (False, {"walks_per_node": 4}),
        (True, {"alpha": 0.8, "dimensions": 32}),
        (False, {"dimensions": 17, "window": 2, "negatives": 1}),
        (True, {"dimensions": 33, "window": 20, "negatives": 12, "walk_length": 20}),
    ],
    ids=str,
)
def test_scores_and_vector_norms_agree_with_gensim(shared_gensim, hub, settings):
    dataset = make_communities(intra_probability=0.7, hub=hub)
    model, reference, reseeded = (
        create_method("plbsn2vec", trainer=trainer, **settings).fit(dataset, Run(seed, 1))
        for seed, trainer in enumerate(["numba", "gensim", "gensim"])
    )
    assert compute_community_auc(model) > max(0.7, compute_community_auc(reference) - 0.02)
    indices = np.arange(dataset.n_users), np.arange(dataset.n_venues)
    scores = [each.scores(*indices).ravel() for each in (reference, model, reseeded)]
    _, correlation, correlation_between_seeds = np.corrcoef(scores)[0]
    assert correlation > 0.9 * correlation_between_seeds
    norms = [np.linalg.norm(each.vectors, axis=1).mean() for each in (model, reference)]
    assert norms[0] == pytest.approx(norms[1], rel=0.1)


def test_a_gensim_subprocess_returns_the_same_vectors_as_the_shared_one(request):
    method, dataset = create_method("node2vec", trainer="gensim"), parse_dataset("a:x b:x b:y")
    vectors = method.fit(dataset, ONE_THREAD).vectors
    request.getfixturevalue("shared_gensim")
    assert vectors.shape == (4, 100) and vectors.all()
    np.testing.assert_array_equal(vectors, method.fit(dataset, ONE_THREAD).vectors)


@pytest.mark.parametrize("checkins", ["a:x", "a:x b:x c:x d:x", "a:x b:y c:y"])
@pytest.mark.parametrize(
    "settings",
    [
        {"method": "plbsn2vec", "window": 50, "negatives": 30, "walks_per_node": 100},
        {"method": "node2vec", "dimensions": 2, "negatives": 1, "walks_per_node": 100},
        {"method": "node2vec", "dimensions": 512, "walk_length": 2, "walks_per_node": 1},
        {"method": "node2vec", "trainer": "gensim", "walk_length": 1000},
        {"method": "line", "dimensions": 2, "negatives": 30, "samples_per_edge": 5000},
        {"method": "graphgan", "adversarial_rate": 0.1, "samples_per_tree": 200},
    ],
    ids=str,
)
def test_training_does_not_diverge_on_minimal_graphs(request, checkins, settings):
    if "trainer" in settings:
        request.getfixturevalue("shared_gensim")
    vectors = create_method(**settings).fit(parse_dataset(checkins), ONE_THREAD).vectors
    assert vectors.any(axis=1).all() and np.linalg.norm(vectors, axis=1).max() < 10


def test_four_threads_reach_the_auc_of_one():
    dataset, method = make_communities(), create_method("plbsn2vec")
    models = [method.fit(dataset, Run(threads=threads)) for threads in (1, 4)]
    one, four = map(compute_community_auc, models)
    assert four > one - 0.02 > 0.9


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "plbsn2vec", "window": 1},
        {"method": "plbsn2vec", "trainer": "gensim", "window": 1, "walks_per_node": 1},
        {"method": "line"},
        {"method": "graphgan", "walks_per_node": 1, "tree_budget": 1000},
    ],
    ids=str,
)
def test_progress_increases_on_the_calling_thread_and_can_cancel(monkeypatch, settings):
    monkeypatch.setattr(gensim_trainer, "NODES_PER_THREAD", 5000)
    fractions, thread_count = [], threading.active_count()

    def report(fraction, message):
        assert threading.current_thread() is caller
        fractions.append(fraction)
        if 0.6 < fraction < 1:
            raise KeyboardInterrupt

    caller = threading.current_thread()
    with pytest.raises(KeyboardInterrupt):
        create_method(**settings).fit(make_communities(size=60), Run(0, 1, report))
    assert fractions == sorted(fractions)
    for thread in threading.enumerate()[thread_count:]:
        thread.join(5)
    assert threading.active_count() <= thread_count


def test_no_batch_starts_after_a_failure():
    started = []

    def process_batch(start, stop):
        started.append(start)
        if start == 5:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        run_in_batches(process_batch, 10_000, 1, Run(threads=2), "")
    assert len(started) < 20


CONCURRENT_FITS_SCRIPT = """
import pickle, sys
from concurrent.futures import ThreadPoolExecutor
from lbsn_core.methods.registry import create_method
from lbsn_core.utils.run import Run

dataset, method = pickle.load(sys.stdin.buffer), create_method("plbsn2vec", dimensions=4)
assert "numba" not in sys.modules, "imported before any fit"
models = ThreadPoolExecutor(2).map(method.fit, [dataset] * 2, [Run(5, 1), Run(6, 1)])
vectors = [model.vectors for model in models]
walks = [method.build_walker(dataset).generate_walks([0, 1], 30, seed) for seed in (5, 6)]
pickle.dump((vectors, walks), sys.stdout.buffer)
"""


def test_concurrent_fits_in_another_process_are_reproducible_by_seed(request):
    dataset, method = make_communities(size=10), create_method("plbsn2vec", dimensions=4)
    output = subprocess.check_output(
        [sys.executable, "-c", CONCURRENT_FITS_SCRIPT],
        input=pickle.dumps(dataset),
        # The fallback layer, which aborts the process if two threads call parallel kernels.
        env=os.environ | {"NUMBA_THREADING_LAYER": "workqueue"},
        cwd=request.config.rootpath,
    )
    vectors, walks = pickle.loads(output)
    np.testing.assert_array_equal(vectors[0], method.fit(dataset, Run(5, 1)).vectors)
    walker = method.build_walker(dataset)
    np.testing.assert_array_equal(walks[0], walker.generate_walks([0, 1], 30, seed=5))
    assert not np.array_equal(*vectors) and not np.array_equal(*walks)


@pytest.mark.parametrize("name", ["plbsn2vec", "line", "graphgan"])
def test_the_memory_estimate_matches_the_peak_and_is_enforced(name, monkeypatch):
    minimal = {"walks_per_node": 1, "walk_length": 5, "samples_per_edge": 1, "tree_budget": 1}
    fields = type(create_method(name)).model_fields
    method = create_method(name, **{key: minimal[key] for key in minimal.keys() & fields})
    method.fit(parse_dataset("a:x"))  # Compile first, so that its memory is not traced.
    dataset = make_communities(size=2000)
    tracemalloc.start()
    method.fit(dataset, ONE_THREAD)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.8 * peak < method.cost(dataset).memory < 2 * peak

    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=peak / 2))
    with pytest.raises(InputError, match="memory"):
        method.fit(dataset)


def test_without_an_interpreter_for_gensim_the_error_names_the_remedy(monkeypatch):
    monkeypatch.setattr(gensim_trainer, "PYTHON_VERSIONS", "3.13.999")
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    with pytest.raises(InputError, match=r"needs Python 3\.11.*numba trainer.*3\.13\.999"):
        create_method("node2vec", trainer="gensim").fit(make_communities(), ONE_THREAD)
