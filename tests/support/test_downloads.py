import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from streamer import AffectError, Engine
from streamer.support.downloads import Download, find, obtain
from streamer.voice.speakers import embedding
from streamer.voice.speakers.embedding import BUNDLED
from tests.rigs import free_port

_buffer = io.BytesIO()
with zipfile.ZipFile(_buffer, "w") as _archive:
    _archive.writestr("model/conf/mfcc.conf", "--use-energy=false")
ARCHIVE = _buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        fault = self.path.split("/")[1]
        self.send_response(404 if fault == "gone" else 200)
        body = BUNDLED.read_bytes() if self.path.endswith(".onnx") else ARCHIVE
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write({"cut": ARCHIVE[:50], "wrong": ARCHIVE[::-1]}.get(fault, body))


@pytest.fixture
def offered(monkeypatch, tmp_path):
    monkeypatch.delenv("AFFECT_OFFLINE")
    monkeypatch.setenv("AFFECT_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()

        def item(fault):
            port = free_port() if fault == "unreachable" else server.server_port
            url = f"http://127.0.0.1:{port}/{fault}/model.zip"
            return Download("the model", url, hashlib.sha256(ARCHIVE).hexdigest(), "Apache-2.0")

        yield item
        server.shutdown()


def test_a_good_download_is_unpacked_once_and_names_its_licence(offered, caplog):
    folder = obtain(offered("good"))
    assert (folder / "conf/mfcc.conf").read_text().split() == ["--use-energy=false", "--dither=0"]
    assert "Apache-2.0" in caplog.text
    assert obtain(offered("unreachable")) == folder


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("cut", "cut short"),
        ("wrong", "wrong checksum"),
        ("unreachable", "cannot be reached"),
        ("gone", "404"),
    ],
)
def test_a_bad_download_names_the_cause_and_leaves_nothing(offered, tmp_path, fault, cause):
    with pytest.raises(AffectError, match=cause):
        obtain(offered(fault))
    assert not list(tmp_path.iterdir())


def test_the_data_folder_is_searched_first(offered, tmp_path, monkeypatch):
    obtain(offered("good"))
    (tmp_path / "mine/deep/model").mkdir(parents=True)
    monkeypatch.setenv("AFFECT_DATA_DIR", str(tmp_path / "mine"))
    assert find(offered("good")) == tmp_path / "mine/deep/model"


def test_a_downloaded_speaker_model_is_used_and_else_the_bundled_one(offered, monkeypatch):
    def model_at(fault):
        url = offered(fault).url.replace("model.zip", "voices.onnx")
        item = Download("it", url, hashlib.sha256(BUNDLED.read_bytes()).hexdigest(), "Apache-2.0")
        monkeypatch.setattr(embedding, "CAMPLUSPLUS", item)
        return Engine().speaker_model().identity.split()[0]

    assert [model_at("unreachable"), model_at("good")] == ["embedding", "voices"]
