"""A project driven through its real routes, with the background steps run by hand."""

from urllib.parse import urlencode

from django.test import Client

from dashboard import tasks
from dashboard.jobs import runners
from dashboard.jobs.models import Job
from dashboard.projects.registration import add_project
from tests.support import payloads
from ulpgate.messages.results import CaseResult, Cause, Fingerprint
from ulpgate.service.protocol import Heartbeat, Hello, JobEnding, Lease, ResultChunk


def settle():
    """Do what the dashboard's Celery worker would."""
    for functions in tasks.STEPS.values():
        for function in functions:
            function()


def skip_pauses():
    """As if the pause after a job's failed try were over."""
    Job.objects.update(not_before=None)


def passed(case, **more):
    return CaseResult(case=case, outcome="passed", **more)


def failed(case, why="wrong answer", **cause):
    cause = Cause(**{"line": why, "signature": why, "category": "accuracy"} | cause)
    return CaseResult(case=case, outcome="failed", cause=cause)


class Gate:
    def __init__(self, slug="runtime", repo=None, public=True):
        self.repo = repo
        self.project, self.token = add_project(slug, str(repo.path) if repo else "", public)
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"})
        self.api = f"/api/v1/projects/{slug}"

    def send(self, content, commit, suite="unit", **query):
        """Upload, and do not wait for the verdict."""
        address = f"{self.api}/uploads?{urlencode({'commit': commit, 'suite': suite, **query})}"
        return self.client.post(address, content, content_type="application/octet-stream")

    def upload(self, content, commit, suite="unit", **query):
        response = self.send(content, commit, suite, **query)
        assert response.status_code in (200, 201), response.content
        settle()
        return response

    def deliver(self, delivery):
        """Send a webhook, and do not wait for what follows."""
        body, headers = payloads.signed(self.project.webhook_secret, *delivery)
        response = Client().post("/hooks/github", body, "application/json", headers=headers)
        assert response.status_code < 300, response.content

    def hook(self, delivery):
        self.deliver(delivery)
        settle()

    def verdict(self, pull=1):
        return self.client.get(f"{self.api}/pulls/{pull}/verdict").json()

    def outcome(self, pull=1):
        """The state, and each finding's kind by its case."""
        verdict = self.verdict(pull)
        return verdict["state"], {each["case"]: each["kind"] for each in verdict["findings"]}


class ScriptedRunner:
    """Speaks the runners' protocol, and reports what the test tells it to."""

    def __init__(self, name="runner", queues=("cpu",), cpu="one chip", harness=""):
        self.token, self.client = runners.register(name), Client()
        self.hello = Hello(queues=queues, hardware={"cpu": cpu}, harness=harness)

    def post(self, path, token, message):
        headers = {"Authorization": f"Bearer {token}"}
        body = message.model_dump_json()
        return self.client.post(f"/api/v1/{path}", body, "application/json", headers=headers)

    def claim(self):
        response = self.post("jobs/0/claim", self.token, self.hello)
        assert response.status_code in (200, 204), response.content
        return Lease.model_validate_json(response.content) if response.content else None

    def beat(self, lease):
        return self.post(f"jobs/{lease.job}/heartbeat", lease.token, Heartbeat()).status_code

    def report(self, lease, side, *results, attempt=1, software=None):
        fingerprint = Fingerprint(hardware=self.hello.hardware, software=software or {})
        batch = ResultChunk(side=side, attempt=attempt, fingerprint=fingerprint, results=results)
        return self.post(f"jobs/{lease.job}/results", lease.token, batch).status_code

    def finish(self, lease, how="done", error=""):
        """End a job, and do not wait for the verdict."""
        self.post(f"jobs/{lease.job}/end", lease.token, JobEnding(how=how, error=error))

    def end(self, lease, how="done", error=""):
        self.finish(lease, how, error)
        settle()

    def run(self, head, base=None):
        """Take the next job and finish it. Base gives what head does, unless told otherwise."""
        lease = self.claim()
        if lease.spec.run_base:
            assert self.report(lease, "base", *(head if base is None else base)) == 200
        assert self.report(lease, "head", *head) == 200
        self.end(lease)
        return lease.spec
