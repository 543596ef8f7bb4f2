import gzip
import http.server
import socket
import threading
from dataclasses import replace

import pytest
from click.testing import CliRunner

from lbsn_core.cli import main
from lbsn_core.io import downloads
from lbsn_core.io.downloads import PUBLIC_DATASETS, fetch_dataset
from lbsn_core.io.limits import Limits
from lbsn_core.services.downloads import DownloadJob
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run
from tests.io.files import zipped

CHECKINS = (
    b"1\t2010-07-01T16:00:00Z\t40.75\t-73.98\t10\n2\t2010-07-02T16:00:00Z\t40.75\t-73.98\t10\n"
    b"3\t2010-07-02T16:00:00Z\t30.26\t-97.74\t11\n"
)
FOURSQUARE = "1\t{}\t4bf\tBar\t35.6\t139.7\t540\tTue Apr 03 18:00:09 +0000 2012\n"


def redirect_downloads(port, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, source in list(PUBLIC_DATASETS.items()):
        urls = {
            kind: f"http://127.0.0.1:{port}/{url.rpartition('/')[2]}"
            for kind, url in source.urls.items()
        }
        monkeypatch.setitem(PUBLIC_DATASETS, name, replace(source, urls=urls))


@pytest.fixture(autouse=True)
def publisher(monkeypatch):
    """A loopback server that replaces every publisher, so that no test reaches a real one."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requested_paths.append(self.path)
            content = server.files.get(self.path[1:])
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content or b"") + server.missing_bytes))
            self.end_headers()
            self.wfile.write(content or b"")

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requested_paths, server.missing_bytes = [], 0
        cities = {
            f"d/dataset_TSMC2014_{city}.txt": FOURSQUARE.format(city) for city in ("NYC", "TKY")
        }
        server.files = {
            "loc-gowalla_totalCheckins.txt.gz": gzip.compress(CHECKINS),
            "loc-gowalla_edges.txt.gz": gzip.compress(b"1\t2\n2\t1\n2\t3\n"),
            "dataset_tsmc2014.zip": zipped(cities | {"d/dataset_TSMC2014_readme.txt": "Words"}),
        }
        redirect_downloads(server.server_port, monkeypatch)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_is_cropped_credited_and_cached(publisher, tmp_path):
    workspace, job, messages = Workspace(tmp_path), DownloadJob(name="gowalla", city="New York"), []
    job.execute(workspace, Run(report=lambda _, message: messages.append(message)))
    dataset = workspace.load_dataset(job.find_stored_digest(workspace))
    assert (list(dataset.users.index), len(dataset.ties)) == (["1", "2"], 1)
    assert dataset.local_times[0].hour == 12
    assert "Leskovec" in workspace.list_datasets()[0].source
    assert messages[0].startswith("Downloading")
    DownloadJob(name="gowalla", city="Austin").execute(workspace, Run())
    assert len(publisher.requested_paths) == 2
    workspace.delete_dataset(dataset.digest)
    assert not job.is_done(workspace)


def test_download_command_selects_one_zip_member(tmp_path):
    result = CliRunner().invoke(
        main, ["download", "foursquare-tokyo", "--workspace", str(tmp_path)]
    )
    assert "Credit: Yang" in result.stdout
    workspace = Workspace(tmp_path)
    assert list(workspace.load_dataset(workspace.list_datasets()[0].digest).venues.index) == ["TKY"]


def test_a_crop_that_leaves_nothing_keeps_the_downloaded_files(publisher, tmp_path):
    arguments = ["download", "gowalla", "--workspace", str(tmp_path), "--first-day"]
    assert "No check-in passes" in CliRunner().invoke(main, [*arguments, "2011-01-01"]).stderr
    assert CliRunner().invoke(main, [*arguments, "2010-07-02"]).stdout.startswith("2 check-ins")
    assert len(publisher.requested_paths) == 2


def test_refused_connection_raises(tmp_path, monkeypatch):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        redirect_downloads(unlistening.getsockname()[1], monkeypatch)
        with pytest.raises(InputError, match="offline"):
            fetch_dataset("gowalla", None, tmp_path, Run())


def test_failed_downloads_are_not_cached(publisher, tmp_path, monkeypatch):
    def assert_download_fails(name, message):
        with pytest.raises(InputError, match=message):
            fetch_dataset(name, None, tmp_path, Run())
        assert not [path for path in tmp_path.iterdir() if path.suffix != ".lock"]

    assert_download_fails("brightkite", "404")
    publisher.files["loc-gowalla_totalCheckins.txt.gz"] = b"<html>Please sign in</html>"
    assert_download_fails("gowalla", "not the Gowalla dataset")
    publisher.missing_bytes = 100
    assert_download_fails("foursquare-nyc", "connection broke")
    publisher.missing_bytes = 0
    monkeypatch.setattr(downloads, "LIMITS", Limits(max_bytes=10))
    assert_download_fails("foursquare-nyc", "too large")
