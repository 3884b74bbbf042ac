import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


@pytest.fixture
def fit_against(tmp_path):
    """In a process of its own, since the client reads HF_ENDPOINT when it is imported."""

    def fit(port, model):
        variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{port}",
            "HF_HOME": str(tmp_path / "hub"),
            "ULPGATE_CACHE": str(tmp_path / "cache"),
            "PATH": os.defpath,
        }
        command = [sys.executable, "-m", "ulpgate", "fit", model]
        return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60)

    return fit


def test_an_unreachable_hub_is_one_line_and_leaves_no_file(fit_against, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = fit_against(deaf.getsockname()[1], "distilgpt2_fp16")
    (line,) = done.stderr.splitlines()
    assert "could not download config.json of distilbert/distilgpt2" in line
    assert "refused" in line
    assert done.returncode == 3
    assert not [*tmp_path.rglob("config.json"), *tmp_path.rglob("*.part")]


def test_a_name_that_the_hub_lacks_is_bad_input(fit_against):
    class Missing(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Missing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        done = fit_against(server.server_port, "nobody/nothing")
        server.shutdown()
    (line,) = done.stderr.splitlines()
    assert "HTTP 404" in line
    assert done.returncode == 2


@pytest.mark.parametrize(("newest", "expected"), [("abc1234" + "0" * 33, 0), ("f" * 40, 1)])
def test_a_mirror_that_knows_only_whole_hashes_serves_the_pinned_commit_alone(
    tmp_path, newest, expected
):
    class Mirror(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200 if self.path.split("/")[-2] in ("main", newest) else 404)
            for header in {"X-Repo-Commit": newest, "ETag": "1", "Content-Length": "2"}.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

    script = "from workers.models import hub; hub.download('team/m', 'a.json', 'abc1234')"
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": tmp_path}
        done = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True)
        server.shutdown()
    assert done.returncode == expected, done.stderr
    assert len([*tmp_path.glob("hub/*/snapshots/*/a.json")]) == 1 - expected
