"""A local server that records what it is sent, and a git history with a pull request in it."""

import email
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from ulpgate.cli import gate, main


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        address = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        form = email.message_from_bytes(
            f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + body
        )
        parts = form.get_payload() if form.is_multipart() else []
        self.server.requests.append(
            SimpleNamespace(
                path=address.path,
                query=dict(parse_qsl(address.query)),
                token=self.headers["Authorization"],
                files={part.get_filename(): part.get_payload(decode=True) for part in parts},
            )
        )
        replies = self.server.replies
        status, reply = replies.pop(0) if len(replies) > 1 else replies[0]
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = answer  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def outside_any_ci(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("GIT", "CI_", "JENKINS")):
            monkeypatch.delenv(name)
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server(monkeypatch, outside_any_ci):
    """Gives its `replies` in turn, and the last one from then on."""
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.requests = []
        http.replies = [(201, {"format": "junit", "results": 1, "notes": [], "url": "u"})]
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("ULPGATE_URL", f"http://127.0.0.1:{http.server_port}/")
        monkeypatch.setenv("ULPGATE_PROJECT", "demo")
        monkeypatch.setenv("ULPGATE_TOKEN", "secret\n")
        yield http
        http.shutdown()


@pytest.fixture
def history(outside_any_ci):
    """`head` and main's `tip` both come from `fork`. The checkout is at `head`."""

    def git(*words):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *words]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    def commit(message, *parents):
        flags = [word for parent in parents for word in ("-p", parent)]
        return git("commit-tree", git("write-tree"), "-m", message, *flags)

    git("init", "--initial-branch=work")
    fork = commit("fork")
    tip, head = commit("tip", fork), commit("head", fork)
    git("update-ref", "refs/remotes/origin/main", tip)
    git("update-ref", "HEAD", head)
    return SimpleNamespace(
        fork=fork,
        tip=tip,
        head=head,
        git=git,
        merge=lambda *parents, message="merge": git(
            "update-ref", "HEAD", commit(message, *parents)
        ),
    )


@pytest.fixture
def ulpgate(monkeypatch, capsys, server, history):
    monkeypatch.setattr(gate, "FIRST_PAUSE", 0.01)
    Path("a.xml").write_text("<testsuite/>")

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["ulpgate", *words])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, "".join(capsys.readouterr())

    return run
