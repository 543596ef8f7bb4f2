"""Seconds from launching a fresh install to each result on the home page.

python -m benchmarks.first_start PATH/TO/bin/lbsn [--no-previews]

The workspace and numba's cache start empty. The browser is already open.
"""

import sys
import time
from tempfile import TemporaryDirectory

from tests.browser import harness

if __name__ == "__main__":
    is_quick = "--no-previews" in sys.argv
    harness.LBSN_COMMAND[:] = sys.argv[1:2]
    with TemporaryDirectory() as directory, harness.launch_chromium() as browser:
        tab, start = harness.open_tab(harness.create_context(browser)), time.perf_counter()
        with harness.run_server(directory, env={"NUMBA_CACHE_DIR": f"{directory}/numba"}) as url:
            print(f"The port is open: {time.perf_counter() - start:.1f} s")
            tab.goto(url)
            tab.locator("td").first.wait_for(state="attached")
            tab.get_by_test_id("stDeckGlJsonChart").locator("canvas").first.wait_for()
            print(f"First lists and map: {time.perf_counter() - start:.1f} s")
            tab.get_by_text("Ranked by Forecast").wait_for()
            print(f"The forecast's lists: {time.perf_counter() - start:.1f} s")
            if not is_quick:
                for number, name in enumerate(["embedding", "comparison"]):
                    tab.get_by_test_id("stPlotlyChart").nth(number).wait_for(timeout=600_000)
                    print(f"The {name}'s preview: {time.perf_counter() - start:.1f} s")
