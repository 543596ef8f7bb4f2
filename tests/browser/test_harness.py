"""The test browser connects only to `LOOPBACK_HOSTS`."""

import socket

import pytest
from playwright.sync_api import Error


@pytest.mark.parametrize("context_options", [{}, {"is_owner": False}], ids=["shared", "new"])
def test_other_ip_literal_is_blocked_and_recorded(create_tab, context_options):
    tab = create_tab(**context_options)
    try:
        listener = socket.create_server(("127.0.0.2", 0))
    except OSError:
        pytest.skip("127.0.0.2 is not a local address on this system")
    with listener:
        url = f"http://127.0.0.2:{listener.getsockname()[1]}/"
        with pytest.raises(Error, match="ERR_PROXY_CONNECTION_FAILED"):
            tab.goto(url)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert tab.external_urls == [url]
