"""Histories of main, written straight into the database."""

import json
import random
import re
from html import unescape

from dashboard.jobs import dependents
from dashboard.projects.models import Commit
from dashboard.results import ingest
from dashboard.results.models import Run
from tests.support.payloads import sha
from ulpgate.messages.results import CaseResult, Fingerprint, Metric


class Main:
    def __init__(self, gate):
        self.gate, self.project = gate, gate.project
        self.project.default_branch = "main"
        self.project.save()

    def commit(self, position, subject=""):
        place = {"branch": "main", "position": position, "subject": subject}
        return Commit.objects.get_or_create(
            project=self.project, sha=sha(position), defaults=place
        )[0]

    def store(self, position, results, suite="speed", target="cpu", cpu=None, software=None):
        commit = self.commit(position)
        machine = cpu and ingest.machine(
            Fingerprint(hardware={"cpu": cpu}, software=software or {})
        )
        run = Run.objects.create(
            commit=commit,
            suite=self.project.suites.get_or_create(name=suite)[0],
            target=target,
            key=str(Run.objects.count()),
            machine=machine,
            whole=True,
        )
        ingest.store(run, results)
        dependents.mark_all(commit)

    def times(self, values, case="m", start=1, **where):
        for position, value in enumerate(values, start):
            self.store(position, [self.timed(case, value)], **where)

    @staticmethod
    def noisy(level, count, seed=0):
        generator = random.Random(seed)
        return [level * generator.gauss(1, 0.005) for _ in range(count)]

    @staticmethod
    def timed(case, seconds):
        latency = Metric(name="latency", value=seconds, unit="s", better="lower", gated=True)
        return CaseResult(case=case, outcome="passed", metrics=[latency])

    def get(self, path, **query):
        return self.gate.client.get(f"/{self.project.slug}/{path}", query)

    def figures(self, **query):
        response = self.get("trends", **query)
        assert response.status_code == 200
        found = re.findall(r'data-figure="([^"]*)"', response.text)
        return [json.loads(unescape(text)) for text in found]

    def traces(self, case="speed/m", **query):
        (figure,) = self.figures(case=case, **query)
        return {trace["name"]: trace for trace in figure["data"]}
