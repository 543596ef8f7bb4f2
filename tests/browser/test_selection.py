"""The selected dataset, when a request carries the URL from before a switch."""

from playwright.sync_api import expect

from tests.browser.harness import (
    get_query_parameter,
    open_url,
    select_option,
    wait_for_script,
)
from tests.builders import make_random_dataset

# As if the server's update of the URL had not reached the browser before the next click.
SEND_STALE_DIGEST_ONCE = """([current, stale]) => {
    const {send} = WebSocket.prototype;
    WebSocket.prototype.send = function (bytes) {
        const index = String.fromCharCode(...bytes).indexOf(`dataset=${current}`);
        if (index >= 0) {
            bytes.set(new TextEncoder().encode(`dataset=${stale}`), index);
            WebSocket.prototype.send = send;
        }
        send.call(this, bytes);
    };
}"""


def test_a_stale_url_keeps_the_selection_and_the_history_restores_it(tab, server_url, workspace):
    first, second = (
        workspace.add_dataset(make_random_dataset(seed=seed), f"Selection {seed}")
        for seed in (181, 182)
    )
    open_url(tab, f"{server_url}/data?dataset={first.digest}")
    select_option(tab, "Dataset", second.name)
    tab.evaluate(SEND_STALE_DIGEST_ONCE, [second.digest, first.digest])
    tab.get_by_role("tab", name="Versions").click()
    wait_for_script(tab)
    expect(tab.get_by_role("heading", name=second.name)).to_be_visible()
    assert get_query_parameter(tab, "dataset") == second.digest

    while get_query_parameter(tab, "dataset") != first.digest:
        tab.go_back()
        wait_for_script(tab)
    expect(tab.get_by_role("heading", name=first.name)).to_be_visible()
