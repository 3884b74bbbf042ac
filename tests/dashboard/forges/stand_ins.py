"""GitHub and GitLab on loopback, holding ulpgate to their documented limits and state rules."""

import hashlib
import hmac
import itertools
import json
import re
import threading
import uuid
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from django.utils import timezone
from githubkit_schemas.latest import models

NAME = "team/runtime"
TOKEN = "a-token"
PEOPLE = {"bot": 1, "maintainer": 2, "author": 3, "stranger": 4}
WRITERS = ("bot", "maintainer", "author")
POLICY = '[suites.accuracy]\nmodels = ["distilgpt2_fp16", "bert_base_cased_fp16"]\n'


def on(*forges):
    return pytest.mark.parametrize("forge", forges, indirect=True)


on_each = on("github", "app", "gitlab")


@dataclass
class Pull:
    head: str
    time: datetime
    target: str = "main"
    status: str = "open"
    author: str = "author"
    fork: bool = False
    title: str = "A change"


@dataclass
class Note:
    id: int
    number: int
    author: str
    body: str
    time: datetime = field(default_factory=timezone.now)


class RefusalError(Exception):
    def __init__(self, status, message, headers=None, **more):
        self.answer = status, {"message": message, **more}, headers or {}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body, headers = self.server.forge.answer(
            self.command, self.path, self.headers, json.loads(content) if content else None
        )
        content = json.dumps(body).encode()
        self.send_response(status)
        for key, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(key, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = answer  # noqa: N815

    def log_message(self, *_):
        pass


class StandIn:
    credential = {"token": TOKEN}

    def __init__(self):
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.forge = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.violations = []
        self.ids = itertools.count(1)
        self.reset()
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def reset(self):
        self.pulls, self.notes, self.tips = {}, [], {}
        self.requests = []
        self.history = []
        """Each accepted status, as its commit and its state in the forge's own word."""
        self.outage = None
        """An answer to give to everything."""
        self.loses_answers = False
        """Whether writes take effect and then seem to have failed."""
        self.name = NAME
        self.forbidden = None
        """A pattern for the paths to which the credential may not write."""
        self.queue = []
        """The merge queue, as each entry's commit and pull request."""

    def close(self):
        self.server.shutdown()
        self.server.server_close()
        assert not self.violations

    def answer(self, method, address, headers, body):
        path, self.query = urlsplit(address).path, dict(parse_qsl(urlsplit(address).query))
        self.requests.append((method, path))
        self.bearer = headers.get("Authorization", "").removeprefix("Bearer ")
        self.headers = {}
        if self.outage:
            return self.outage
        try:
            self.authenticate(path)
            if self.name != NAME and self.spelled(NAME) in path:
                moved = address.replace(self.spelled(NAME), self.spelled(self.name))
                raise RefusalError(301 if method == "GET" else 307, "Moved", {"Location": moved})
            if method != "GET":
                self.admit_write(path)
            for pattern, respond in self.routes(body).items():
                if found := re.fullmatch(pattern, f"{method} {path.removeprefix(self.root)}"):
                    result = respond(*found.groups())
                    if self.loses_answers and method != "GET":
                        raise RefusalError(502, "Bad Gateway")
                    return 201 if method == "POST" else 200, result, self.headers
            raise RefusalError(404, "Not Found")
        except RefusalError as refusal:
            return refusal.answer
        except (AssertionError, ValueError) as violation:
            self.violations.append(f"{method} {path}: {violation!r}")
            return 422, {"message": "Validation Failed"}, {}
        except LookupError:
            return 404, {"message": "Not Found"}, {}

    def authenticate(self, path):
        if self.bearer != TOKEN:
            raise RefusalError(401, "Bad credentials")

    def spelled(self, name):
        return name

    def admit_write(self, path):
        if self.forbidden and re.search(self.forbidden, path):
            raise RefusalError(403, "Resource not accessible by this token")

    def page(self, items):
        size, page = min(int(self.query.get("per_page", 20)), 100), int(self.query.get("page", 1))
        if len(items) > size * page:
            self.headers["Link"] = f'<{self.url}/elsewhere?page={page + 1}>; rel="next"'
        return items[size * (page - 1) : size * page]

    def listed(self):
        return self.page([self.pull(n) for n, pull in self.pulls.items() if pull.status == "open"])

    def post_note(self, number, body):
        if int(number) not in self.pulls:
            raise RefusalError(404, "Not Found")
        return self.note(self.add_note(number, self.account, body))

    def add_note(self, number, author, body):
        self.notes.append(Note(next(self.ids), int(number), author, body))
        return self.notes[-1]

    def edit_note(self, note_id, body):
        note = {each.id: each for each in self.notes}[int(note_id)]
        if note.author != self.account:
            raise RefusalError(403, "Forbidden")
        note.body = body
        return note

    def notes_of(self, number):
        return self.page([self.note(each) for each in self.notes if each.number == int(number)])

    def ours(self, number=1):
        return [n.body for n in self.notes if (n.number, n.author) == (number, self.account)]

    def writes(self):
        return [path for method, path in self.requests if method != "GET"]

    def state(self, sha):
        return next((state for each, state in reversed(self.history) if each == sha), None)


@cache
def app_key():
    return rsa.generate_private_key(65537, 2048)


def conforms(body, schema):
    """By GitHub's published OpenAPI description, from which githubkit's models are generated."""
    model = getattr(models, schema)
    assert not body.keys() - model.model_fields.keys()
    model.model_validate(body)


class GitHub(StandIn):
    kind, root, account = "github", "/api/v3", "bot"
    words = {"blocked": "failure", "pending": "pending", "undecided": "error", "passed": "success"}

    def reset(self):
        super().reset()
        self.written_at = []
        self.scopes = None
        """A classic token's."""

    def admit_write(self, path):
        """The secondary rate limits, and the advice to leave a second between many writes."""
        super().admit_write(path)
        now = timezone.now()
        minute = [at for at in self.written_at if now - at < timedelta(minutes=1)]
        hour = [at for at in self.written_at if now - at < timedelta(hours=1)]
        assert len(minute) < 80 and len(hour) < 500, "a secondary rate limit"
        assert len(minute) < 20 or now - minute[-10] > timedelta(seconds=8), "no pause"
        self.written_at.append(now)

    def repository(self):
        if self.scopes is not None:
            self.headers["X-OAuth-Scopes"] = self.scopes
        rights = {"push": True, "admin": False}
        return {"id": 1, "full_name": self.name, "private": True, "permissions": rights}

    def queue_ref(self, number):
        return f"refs/heads/gh-readonly-queue/main/pr-{number}-{'f' * 40}"

    def compare(self, head):
        commits = [{"sha": sha} for sha, _ in self.queue]
        added = commits[: commits.index({"sha": head}) + 1]
        return {"commits": added, "merge_base_commit": {"sha": self.tips["main"]}}

    def routes(self, body):
        repo = f"/repos/{self.name}"
        return {
            "GET /user": lambda: {"login": self.account},
            f"GET {repo}": self.repository,
            f"GET {repo}/git/matching-refs/heads/gh-readonly-queue/": lambda: [
                {"ref": self.queue_ref(number), "object": {"sha": sha}}
                for sha, number in self.queue
            ],
            rf"GET {repo}/compare/main\.\.\.(\w+)": self.compare,
            f"GET {repo}/pulls": self.listed,
            rf"GET {repo}/pulls/(\d+)": lambda number: self.pull(int(number)),
            f"GET {repo}/branches/(.+)": lambda branch: {"commit": {"sha": self.tips[branch]}},
            f"GET {repo}/collaborators/(.+)/permission": lambda login: {
                "permission": "write" if login in WRITERS else "read"
            },
            rf"POST {repo}/statuses/(\w+)": lambda sha: self.set_status(sha, body),
            rf"GET {repo}/issues/(\d+)/comments": self.notes_of,
            rf"POST {repo}/issues/(\d+)/comments": lambda number: self.post_note(
                number, self.text(body, "IssueNumberCommentsPost")
            ),
            rf"PATCH {repo}/issues/comments/(\d+)": lambda note_id: self.note(
                self.edit_note(note_id, self.text(body, "CommentsCommentIdPatch"))
            ),
        }

    def text(self, body, schema):
        conforms(body, f"ReposOwnerRepoIssues{schema}Body")
        assert len(body["body"].encode()) <= 65536
        return body["body"]

    def set_status(self, sha, body):
        conforms(body, "ReposOwnerRepoStatusesShaPostBody")
        assert body["context"] == "ulpgate"
        assert len(body["description"]) <= 140
        assert max(body["description"]) <= "\uffff"
        if not sha.strip("0"):
            raise RefusalError(422, f"No commit found for SHA: {sha}")
        if sum(each == sha for each, _ in self.history) >= 1000:
            why = "This SHA and context has reached the maximum number of statuses."
            raise RefusalError(422, "Validation Failed", errors=[{"message": why}])
        self.history.append((sha, body["state"]))
        return {"id": next(self.ids)}

    def may_merge(self, number=1):
        return self.state(self.pulls[number].head) in ("success", "neutral", "skipped")

    def pull(self, number):
        pull = self.pulls[number]
        return {
            "number": number,
            "title": pull.title,
            "state": "open" if pull.status == "open" else "closed",
            "merged": pull.status == "merged",
            "html_url": f"{self.url}/{NAME}/pull/{number}",
            "updated_at": f"{pull.time:%Y-%m-%dT%H:%M:%SZ}",
            "user": {"login": pull.author},
            "head": {"ref": f"branch-{number}", "sha": pull.head, "repo": {"id": 1 + pull.fork}},
            "base": {"ref": pull.target, "repo": {"id": 1}},
        }

    def note(self, note):
        user = {"login": note.author, "id": PEOPLE.get(note.author)}
        time = f"{note.time:%Y-%m-%dT%H:%M:%SZ}"
        return {"id": note.id, "user": user, "body": note.body, "created_at": time}

    def pull_hook(self, number, opened=False, before=None):
        action = {"action": "opened" if opened else "edited"}
        if before:
            action = {"action": "synchronize", "before": before}
        return self.hook("pull_request", **action, pull_request=self.pull(number))

    def note_hook(self, note):
        issue = {"number": note.number, "pull_request": {}}
        return self.hook("issue_comment", action="created", issue=issue, comment=self.note(note))

    def hook(self, event, **payload):
        headers = {"X-GitHub-Event": event, "X-GitHub-Delivery": str(uuid.uuid4())}
        about = {"repository": {"id": 1, "full_name": self.name}}
        return headers, json.dumps(about | payload).encode()

    def proof(self, secret, body):
        signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        return {"X-Hub-Signature-256": f"sha256={signature}"}


class GitHubApp(GitHub):
    account = "gate[bot]"
    words = GitHub.words | {"pending": "in_progress", "undecided": "action_required"}

    def __init__(self):
        super().__init__()
        self.runs = {}
        self.permissions = {"checks": "write", "pull_requests": "write", "contents": "read"}
        self.permissions |= {"issues": "read", "statuses": "write"}
        self.events = ["push", "pull_request", "issue_comment"]
        key = app_key().private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        self.credential = {"app_id": "77", "private_key": key.decode()}

    def authenticate(self, path):
        if "/app" not in path and not path.endswith("/installation"):
            return super().authenticate(path)
        claims = jwt.decode(self.bearer, app_key().public_key(), ["RS256"], issuer="77")
        assert claims["exp"] - claims["iat"] <= 600
        return None

    def routes(self, body):
        own = {
            "GET /app": lambda: {"slug": "gate"},
            "GET /repos/team/[^/]+/installation": lambda: {
                "id": 5,
                "permissions": self.permissions,
                "events": self.events,
            },
            "GET /repos/team/other": lambda: {"id": 2, "full_name": "team/other"},
            "POST /app/installations/5/access_tokens": lambda: self.issue(body),
            f"POST /repos/{self.name}/check-runs": lambda: self.check_run(None, body),
            rf"PATCH /repos/{self.name}/check-runs/(\d+)": lambda run: self.check_run(
                int(run), body
            ),
        }
        inherited = super().routes(body).items()
        return own | {k: v for k, v in inherited if k != "GET /user" and "statuses" not in k}

    def issue(self, body):
        conforms(body, "AppInstallationsInstallationIdAccessTokensPostBody")
        if body.get("repositories", ["other"])[0] not in ("other", self.name.partition("/")[2]):
            raise RefusalError(422, "There is at least one repository that does not exist")
        return {"token": TOKEN}

    def check_run(self, run, body):
        variant = int(body["status"] != "completed")
        assert ("conclusion" in body) == (body["status"] == "completed")
        if run is None:
            conforms(body, f"ReposOwnerRepoCheckRunsPostBodyOneof{variant}")
            run, sha = next(self.ids), body["head_sha"]
        else:
            conforms(body, f"ReposOwnerRepoCheckRunsCheckRunIdPatchBodyAnyof{variant}")
            sha, status = self.runs[run]
            assert status != "completed"
        assert len(body["output"]["summary"].encode()) <= 65535
        self.runs[run] = sha, body["status"]
        if run == max(each for each, (other, _) in self.runs.items() if other == sha):
            self.history.append((sha, body.get("conclusion", body["status"])))
        return {"id": run}


def overall(jobs):
    """A pipeline's status, which GitLab works out again whenever it gets a job."""
    order = ("running", "pending", "failed", "canceled", "success")
    return next((status for status in order if status in jobs), "skipped")


class GitLab(StandIn):
    kind, root, account = "gitlab", "/api/v4", "bot"
    words = {"blocked": "failed", "pending": "pending", "undecided": "failed", "passed": "success"}

    def reset(self):
        super().reset()
        self.pipelines, self.parents = [], {}
        self.settings = {"only_allow_merge_if_pipeline_succeeds": True}
        self.files = {}

    def spelled(self, name):
        return quote(name, "")

    def routes(self, body):
        repo = f"/projects/(?:1|{self.spelled(self.name)})"
        request = rf"{repo}/merge_requests/(\d+)"
        levels = {id_: 30 if login in WRITERS else 20 for login, id_ in PEOPLE.items()}
        return {
            "GET /user": lambda: {"username": "bot", "id": 1},
            f"GET {repo}": lambda: {"id": 1, "path_with_namespace": self.name} | self.settings,
            f"GET {repo}/repository/files/(.+)": lambda path: {"content": self.files[path]},
            f"GET {repo}/merge_trains": self.cars,
            f"GET {repo}/pipelines": lambda: [
                each for each in self.pipelines if self.query.get("sha") in (None, each["sha"])
            ],
            rf"GET {repo}/pipelines/(\d+)": self.pipeline,
            rf"GET {repo}/pipelines/(\d+)/jobs": lambda id_: self.pipeline(id_)["jobs"],
            rf"GET {repo}/pipelines/\d+/bridges": list,
            rf"GET {repo}/members/all/(\d+)": lambda id_: {"access_level": levels[int(id_)]},
            f"GET {repo}/merge_requests": self.listed,
            f"GET {request}": lambda number: self.pull(int(number)),
            f"GET {repo}/repository/branches/(.+)": lambda name: {
                "commit": {"id": self.tips[name]}
            },
            rf"GET {repo}/repository/commits/(\w+)/statuses": lambda sha: [
                {"pipeline_id": p["id"]} for p in self.pipelines if p["sha"] == sha and p["ours"]
            ],
            f"GET {repo}/repository/commits/(.+)": lambda sha: {"parent_ids": self.parents[sha]},
            rf"POST (?:{repo}|/projects/2)/statuses/(\w+)": lambda sha: self.set_status(sha, body),
            f"GET {request}/notes": self.notes_of,
            f"POST {request}/notes": lambda number: self.post_note(number, self.text(body)),
            rf"PUT {request}/notes/(\d+)": lambda _, note_id: self.note(
                self.edit_note(note_id, self.text(body))
            ),
        }

    def text(self, body):
        assert len(body["body"]) <= 1_000_000
        assert not re.search(r"^\s*/", body["body"], re.MULTILINE), "a quick action"
        return body["body"]

    def start_pipeline(self, sha, ref, jobs=("success",), **state):
        """`jobs` are the project's own. One with none is given the status that it began with."""
        pipeline = {"id": next(self.ids), "sha": sha, "ref": ref, "project_id": 1, "source": "push"}
        pipeline |= {"jobs": list(jobs), "ours": {}, "status": overall(jobs), "yaml_errors": None}
        self.pipelines.append(pipeline | state)
        return self.pipelines[-1]

    def pipeline(self, id_):
        return {each["id"]: each for each in self.pipelines}[int(id_)]

    def head_pipeline(self, number):
        own = f"branch-{number}|refs/merge-requests/{number}/.+"
        pipelines = [each for each in reversed(self.pipelines) if re.fullmatch(own, each["ref"])]
        return min(pipelines, key=lambda each: not each["ref"].startswith("refs/"), default=None)

    def cars(self):
        if not self.queue:
            raise RefusalError(403, "Forbidden")  # As in the free tier.
        car = {"target_branch": "main"}
        return [
            car | {"merge_request": {"iid": number}, "pipeline": self.head_pipeline(number)}
            for _, number in self.queue
        ]

    def set_status(self, sha, body):
        assert body["state"] in ("pending", "running", "success", "failed", "canceled")
        assert max(len(body.get(key, "")) for key in ("ref", "target_url", "description")) <= 255
        if not sha.strip("0"):
            raise RefusalError(404, "404 Commit Not Found")
        matching = [
            each
            for each in self.pipelines
            if each["sha"] == sha
            and body.get("ref", each["ref"]) == each["ref"]
            and body.get("pipeline_id", each["id"]) == each["id"]
        ]
        pipeline = (matching or [None])[-1]
        pipeline = pipeline or self.start_pipeline(sha, body["ref"], (), source="external")
        if pipeline["ours"].get(body["name"]) == body["state"] == "pending":
            raise RefusalError(400, "Cannot transition status via :enqueue from :pending")
        pipeline["ours"][body["name"]] = body["state"]
        pipeline["status"] = overall([*pipeline["jobs"], *pipeline["ours"].values()])
        self.history.append((sha, body["state"]))
        return {"id": next(self.ids), "pipeline_id": pipeline["id"]}

    def may_merge(self, number=1):
        """With “Pipelines must succeed”."""
        pipeline, head = self.head_pipeline(number), self.pulls[number].head
        if not pipeline or head not in (pipeline["sha"], *self.parents.get(pipeline["sha"], ())):
            return False
        if pipeline["status"] == "skipped":
            return self.settings.get("allow_merge_on_skipped_pipeline", False)
        return pipeline["status"] == "success"

    def pipeline_hook(self, pipeline, number=1):
        """It names the source branch, whichever ref the pipeline runs on."""
        attributes = pipeline | {"ref": f"branch-{number}"}
        request = {"iid": number} if pipeline["ref"].startswith("refs/") else None
        return self.hook("Pipeline Hook", object_attributes=attributes, merge_request=request)

    def request(self, number):
        pull = self.pulls[number]
        return {
            "iid": number,
            "title": pull.title,
            "state": "opened" if pull.status == "open" else pull.status,
            "source_branch": f"branch-{number}",
            "target_branch": pull.target,
            "source_project_id": 1 + pull.fork,
            "target_project_id": 1,
        }

    def pull(self, number):
        pull = self.pulls[number]
        return self.request(number) | {
            "sha": pull.head,
            "updated_at": f"{pull.time:%Y-%m-%dT%H:%M:%S}.250Z",
            "author": {"username": pull.author},
            "web_url": f"{self.url}/{NAME}/-/merge_requests/{number}",
            "labels": [],
            "head_pipeline": self.head_pipeline(number),
        }

    def note(self, note):
        return {"id": note.id, "author": {"username": note.author}, "body": note.body}

    def pull_hook(self, number, opened=False, before=None):
        pull = self.pulls[number]
        attributes = self.request(number) | {
            "action": "open" if opened else "update",
            "author_id": PEOPLE[pull.author],
            "updated_at": f"{pull.time:%Y-%m-%d %H:%M:%S} UTC",
            "url": f"{self.url}/{NAME}/-/merge_requests/{number}",
            "last_commit": {"id": pull.head},
            "oldrev": before,
        }
        user = self.user(pull.author if opened else "maintainer")
        return self.hook("Merge Request Hook", object_attributes=attributes, user=user)

    def note_hook(self, note):
        attributes = {
            "id": note.id,
            "note": note.body,
            "noteable_type": "MergeRequest",
            "author_id": PEOPLE[note.author],
            "created_at": f"{note.time:%Y-%m-%d %H:%M:%S} +0000",
        }
        about = {"merge_request": {"iid": note.number}, "user": self.user(note.author)}
        return self.hook("Note Hook", object_attributes=attributes, **about)

    def user(self, login):
        return {"username": login, "id": PEOPLE[login]}

    def hook(self, event, **payload):
        headers = {"X-Gitlab-Event": event, "Idempotency-Key": str(uuid.uuid4())}
        about = {"project": {"id": 1, "path_with_namespace": self.name}}
        return headers, json.dumps(about | payload).encode()

    def proof(self, secret, body):
        return {"X-Gitlab-Token": secret}
