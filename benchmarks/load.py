"""Concurrent visitors of one demo server, in real browsers, on numba's workqueue threading layer.

python -m benchmarks.load [VISITORS]

Each opens a default run of the sample, uploads a distinct city, trains or projects, downloads a
list, and returns to that run. The lists are verified, and so is that the server computed each of
the sample's results once. The browsers draw no WebGL, which would take the server's cores.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Barrier

import pandas as pd
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError
from playwright.sync_api import expect

from lbsn_core.data.synthetic import City
from lbsn_core.io.reading import read
from lbsn_core.methods.registry import DEFAULT_EMBEDDING, create_method
from lbsn_core.ranking.tasks import rank_users
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.models import ModelEntry, load_or_fit_model
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.run import Run
from tests.browser import harness
from tests.browser.conftest import CHROMIUM_FLAGS, DISABLE_ANIMATIONS, DISABLE_WEBGL
from tests.browser.harness import open_url

# Assigned to visitors in rotation: whether they wait for UMAP, and the method of their lists.
SCENARIOS = [
    (True, DEFAULT_EMBEDDING),
    (False, "forecast"),
    (False, "nbi"),
    (False, DEFAULT_EMBEDDING),
]
SAMPLE_PAGES = "compare_rankings", "link_prediction"
TIMEOUT_MS = 300_000


def simulate_visitors(directory: Path, visitor_count: int) -> pd.DataFrame:
    """Return each visitor's elapsed seconds. Raise on a crash, a wrong list or leaked data."""
    start_barrier = Barrier(visitor_count, timeout=TIMEOUT_MS / 1000)

    def simulate_visitor(index: int) -> dict[str, object]:
        city_directory = directory / f"files-{index}"
        city_directory.mkdir()
        City(users=150, venues=50, checkins=3000, seed=100 + index).write_csv_files(city_directory)
        files = sorted(city_directory.iterdir())
        dataset, (uses_umap, name) = read(*files), SCENARIOS[index % len(SCENARIOS)]
        with harness.launch_chromium(*CHROMIUM_FLAGS) as browser:
            context = browser.contexts[0]  # It has a disk cache, for the later page loads.
            context.add_init_script(DISABLE_ANIMATIONS + DISABLE_WEBGL)
            context.set_default_timeout(TIMEOUT_MS)
            tab = harness.open_tab(context)
            start_barrier.wait()
            start = time.perf_counter()
            sample_url = f"{server_url}/{SAMPLE_PAGES[index % len(SAMPLE_PAGES)]}"
            open_url(tab, sample_url)
            harness.upload_files(tab, server_url, files)
            if name == DEFAULT_EMBEDDING:
                open_url(tab, f"{server_url}/embedding_space?dataset={dataset.digest}")
                caption = tab.get_by_text("· UMAP" if uses_umap else "· PCA")
                expect(caption).to_be_visible(timeout=TIMEOUT_MS)
                if not uses_umap:
                    with suppress(PlaywrightTimeoutError):  # UMAP may have finished.
                        tab.get_by_role("button", name="Cancel").first.click(timeout=20_000)
            method = create_method(name)
            venue = dataset.venues.index[dataset.visitor_counts > 3][0]
            query = f"dataset={dataset.digest}&venue={venue}&model={ModelEntry(method).key}"
            open_url(tab, f"{server_url}/find_people?{query}")
            expect(tab.get_by_text("these lists come from")).to_have_count(0, timeout=TIMEOUT_MS)
            open_url(tab, tab.url)
            actual = pd.read_csv(harness.download_file(tab, "Download (CSV)"))
            list_seconds = time.perf_counter() - start
            open_url(tab, sample_url)
            tab.get_by_role("button", name="LaTeX").wait_for()
            total_seconds = time.perf_counter() - start

        (dataset_directory,) = directory.glob(f"visitors/*/datasets/{dataset.digest}")
        workspace = Workspace(dataset_directory.parents[1])
        assert len(workspace.list_datasets()) == 2, "Expected only the sample and one upload"
        for status in WorkspaceJobs(workspace).list_statuses():
            assert status.state != "failed", status
            assert status.dataset == dataset.digest, f"Expected the server to run {status.title}"
        # An embedding is not repeatable on several threads, so the stored one is the reference.
        if method.family == "embedding":
            model = load_or_fit_model(workspace, dataset, method, Run())
        else:
            model = method.fit(dataset)
        expected = rank_users(model, ["propagators", "new-customers"], [venue])
        pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=1e-3)
        return {"method": name, "UMAP": uses_umap, "list": list_seconds, "total": total_seconds}

    env = {"NUMBA_THREADING_LAYER": "workqueue", "LBSN_BASEMAP": "none"}
    with (
        harness.run_server(directory, "--demo", env=env) as server_url,
        ThreadPoolExecutor(visitor_count) as pool,
    ):
        visitors = pd.DataFrame(pool.map(simulate_visitor, range(visitor_count)))
        statuses = WorkspaceJobs(Workspace(directory / "visitors" / "starter")).list_statuses()
    expected_count = 1 + len(SAMPLE_PAGES[:visitor_count])  # The forecast, and the runs.
    assert [status.state for status in statuses] == ["done"] * expected_count, statuses
    return visitors


if __name__ == "__main__":
    with TemporaryDirectory() as temporary_directory:
        visitor_count = int(sys.argv[1]) if sys.argv[1:] else 10
        print(simulate_visitors(Path(temporary_directory), visitor_count).round(1))
    print("No crash or failed job. Every list was right, and each sample result computed once.")
