"""Artifacts are stored once and whole, and retention takes only what nobody needs."""

import io
import random
import resource
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.utils import timezone

from dashboard.jobs import retention
from dashboard.results import artifacts, ingest, reading
from dashboard.results.models import Artifact, Result, Run
from dashboard.results.storage import DurableFolder
from tests.support.payloads import junit, pull_request, sha


def long_failure(word):
    return junit(a=f"AssertionError: {word} {'and so on ' * 2000}")


def files(settings):
    return [path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()]


def test_a_log_is_compressed_and_stored_once(gate, settings):
    for commit in ("one", "two"):
        gate.upload(long_failure("same"), sha(commit), branch="main")
    (file,) = files(settings)
    assert [each.size > 20 * file.stat().st_size for each in Artifact.objects.all()] == [True] * 2


def test_long_logs_are_written_before_the_database_is_locked(gate, monkeypatch):
    depths, save = [], DurableFolder._save

    def noted(*arguments):
        depths.append(len(connection.atomic_blocks))
        return save(*arguments)

    monkeypatch.setattr(DurableFolder, "_save", noted)
    gate.send(long_failure("early"), sha("head"), pr=1)
    assert depths == [len(connection.atomic_blocks)]


def test_a_log_that_retention_takes_just_before_it_is_stored_is_written_again(gate, monkeypatch):
    gate.send(long_failure("same"), sha("old"), pr=1)
    write_ahead = ingest.write_ahead

    def overtaken(logs):
        write_ahead(logs)
        assert artifacts.remove(Artifact.objects.all()) == 1

    monkeypatch.setattr(ingest, "write_ahead", overtaken)
    gate.send(long_failure("same"), sha("new"), pr=2)
    assert "and so on" in reading.log(Result.objects.get(run__commit__sha=sha("new")))


def test_a_write_that_fails_half_way_leaves_nothing_and_can_be_repeated(gate, settings):
    noise = random.Random(1).randbytes(400_000).hex()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        refusal = gate.send(junit(a=noise), sha("head"), pr=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (refusal.status_code, files(settings), Run.objects.count()) == (507, [], 0)

    assert gate.send(junit(a=noise), sha("head"), pr=1).status_code == 201
    assert noise in reading.log(Result.objects.get())


def test_a_multipart_upload_that_is_cut_off_after_one_file_stores_nothing(gate):
    parts = [SimpleUploadedFile("a.xml", junit(a=None)), SimpleUploadedFile("b.xml", junit(b="no"))]
    body = encode_multipart(BOUNDARY, {"files": parts})
    cut = body[: body.index(b"</testsuite>") + len(b"</testsuite>")]
    address = f"{gate.api}/uploads?commit={sha('head')}&suite=unit&pr=1"
    stream = {"wsgi.input": io.BytesIO(cut), "CONTENT_LENGTH": str(len(body))}
    response = gate.client.generic("POST", address, cut, MULTIPART_CONTENT, **stream)
    assert (response.status_code, Run.objects.count()) == (400, 0)


@pytest.mark.parametrize(
    ("days", "artifacts", "results"),
    [
        (20, {"main", "open", "closed", "superseded"}, {"main", "open", "closed", "superseded"}),
        (40, {"main", "open"}, {"main", "open", "closed", "superseded"}),
        (200, {"main", "open"}, {"main", "open"}),
        (400, {"open"}, {"main", "open"}),
    ],
)
def test_retention(gate, settings, monkeypatch, days, artifacts, results):
    gate.upload(long_failure("shared"), sha("main"), branch="main")
    gate.upload(long_failure("shared"), sha("superseded"), pr=1)
    gate.upload(long_failure("open"), sha("open"), pr=1)
    gate.upload(long_failure("closed"), sha("closed"), pr=2)
    gate.hook(pull_request(2, sha("closed"), action="closed"))

    later = timezone.now() + timedelta(days=days)
    monkeypatch.setattr(timezone, "now", lambda: later)
    monkeypatch.setattr(retention, "BATCH", 1)
    retention.tidy()
    for model, kept in ((Artifact, artifacts), (Result, results)):
        assert set(model.objects.values_list("run__commit__sha", flat=True)) == set(map(sha, kept))
    digests = set(Artifact.objects.values_list("digest", flat=True))
    assert {file.stem for file in files(settings)} == digests
