import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fairgan_keras.data.sources import DataUnavailableError, Download, fetch

TABLE = b"a;b\n1;2\n"


def zipped(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


ARCHIVE = zipped("inner.zip", zipped("table.csv", TABLE))


@pytest.fixture
def serve(monkeypatch):
    """Give a `Download` from a server on this machine that answers with the given bytes."""
    monkeypatch.delenv("FAIRGAN_KERAS_DATA", raising=False)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(server.body)

    def answer(body, status=200):
        server.body, server.status = body, status
        return Download(
            "set/table.csv",
            hashlib.sha256(TABLE).hexdigest(),
            f"http://127.0.0.1:{server.server_port}/set.zip",
            hashlib.sha256(ARCHIVE).hexdigest(),
            ("inner.zip", "table.csv"),
        )

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield answer
        server.shutdown()


def test_a_download_is_unpacked_and_then_comes_from_the_cache(serve):
    assert fetch(serve(ARCHIVE)).read_bytes() == TABLE
    assert fetch(serve(b"", 500)).read_bytes() == TABLE


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (ARCHIVE[:-20], 200, "cut short"),
        (b"\n<!DOCTYPE html><p>Quota exceeded", 200, "web page"),
        (b"", 404, "download failed"),
    ],
    ids=["truncated", "HTML", "gone"],
)
def test_a_bad_download_is_refused_and_not_cached(serve, cache, body, status, message):
    with pytest.raises(DataUnavailableError, match=f"{message}.*put that at"):
        fetch(serve(body, status))
    assert [path for path in cache.rglob("*") if path.is_file()] == []


def test_a_damaged_copy_in_the_cache_is_replaced(serve):
    fetch(serve(ARCHIVE)).write_bytes(TABLE[:-2])
    assert fetch(serve(ARCHIVE)).read_bytes() == TABLE


def test_the_users_own_folder_comes_first_and_is_never_written(serve, tmp_path, monkeypatch):
    own = tmp_path / "data" / "set" / "table.csv"
    own.parent.mkdir(parents=True)
    own.write_bytes(TABLE)
    monkeypatch.setenv("FAIRGAN_KERAS_DATA", str(tmp_path / "data"))
    assert fetch(serve(b"", 500)) == own

    own.write_bytes(b"edited")
    with pytest.raises(DataUnavailableError, match="is not the published file"):
        fetch(serve(b"", 500))
    assert fetch(serve(ARCHIVE)).read_bytes() == TABLE
    assert own.read_bytes() == b"edited"
