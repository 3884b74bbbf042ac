import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ulpgate.planning.git import GitError, Repository
from workers.runner import mirrors


class AsksForALogin(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(401)
        self.send_header("WWW-Authenticate", "Basic")
        self.end_headers()


def test_a_runner_that_lacks_a_login_is_told_so(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), AsksForALogin) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(GitError) as refusal:
            Repository.mirror(f"http://127.0.0.1:{server.server_port}/a.git", tmp_path / "a.git")
    assert "needs its own git login" in mirrors.explain(refusal.value)
