import hashlib
import shutil
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

QUICK = "--method", "all-features"


@pytest.fixture
def server(desk):
    """Serves the data file, which is then no longer beside the study file."""

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

        def do_GET(self):
            server.requests.append(self.path)
            super().do_GET()

    served = desk.folder / "served"
    served.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=served)) as server:
        server.requests, server.folder = [], served
        server.checksum = hashlib.sha256(desk.data.read_bytes()).hexdigest()
        shutil.move(desk.data, served)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def pin(desk, port, checksum, name="loans.csv"):
    desk.append(f'url = "http://127.0.0.1:{port}/{name}"\nsha256 = "{checksum}"\n')


def test_a_file_is_downloaded_once(desk, server, answers):
    pin(desk, server.server_port, server.checksum)
    downloaded = answers(desk.document(*QUICK))
    for flags in (), ("--data-dir", server.folder):
        shutil.rmtree(desk.out)
        assert answers(desk.document(*QUICK, *flags)) == downloaded
    assert downloaded
    assert server.requests == ["/loans.csv"]


def test_a_download_with_the_wrong_checksum_is_not_kept(desk, server, downloads):
    pin(desk, server.server_port, "0" * 64)
    assert "datasets.loans.sha256: what came from" in desk.error()
    assert not list(downloads.iterdir())


def test_no_network(desk, server):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        pin(desk, unheard.getsockname()[1], server.checksum)
        assert desk.call() == 1
    assert "datasets.loans.url: " in desk.stderr
    assert "(no connection)" in desk.stderr
    assert "--data-dir" in desk.stderr


def test_an_address_that_has_gone(desk, server):
    pin(desk, server.server_port, server.checksum, "gone.csv")
    assert desk.call() == 1
    assert "the server answered 404" in desk.stderr


def test_with_a_data_folder_nothing_is_downloaded(desk, server):
    pin(desk, server.server_port, server.checksum)
    assert "datasets.loans.file: " in desk.error("--data-dir", desk.folder)
    assert not server.requests


def test_a_damaged_copy_in_the_cache_is_downloaded_again(desk, server, downloads):
    pin(desk, server.server_port, server.checksum)
    downloads.mkdir()
    (downloads / server.checksum).write_text("half a fi")
    desk.document(*QUICK)
    assert server.requests == ["/loans.csv"]


def test_stored_results_are_shown_without_their_data(desk, server, answers):
    pin(desk, server.server_port, server.checksum)
    first = desk.document(*QUICK, "--data-dir", server.folder)
    assert answers(desk.document("--report-only")) == answers(first)
    assert answers(desk.document(*QUICK)) == answers(first)
    assert not server.requests
