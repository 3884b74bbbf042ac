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
