"""Result files from a project's own CI."""

import hashlib
import io
from datetime import datetime
from typing import Annotated, Any

from django.core.exceptions import TooManyFilesSent
from django.http import HttpRequest
from django.http.multipartparser import MultiPartParser
from ninja import Query, Status
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from dashboard.api.auth import READERS, ProjectToken, own_project, readable
from dashboard.api.limits import UploadsPerMinute
from dashboard.api.paging import Page, Paging
from dashboard.api.router import Router
from dashboard.api.subjects import Text, commit_named, page_of
from dashboard.controls import withdrawing
from dashboard.jobs import uploads
from dashboard.jobs.models import Trial
from dashboard.jobs.upload_origin import Label, Origin
from dashboard.projects.models import Project, Token
from dashboard.results.models import Run
from ulpgate import importers
from ulpgate.config.sections import TriageRule
from ulpgate.importers import MAX_BYTES, TooLargeError
from ulpgate.messages.results import Better
from ulpgate.messages.upload_limits import TOO_MANY_FILES

router = Router(auth=ProjectToken(), tags=["uploads"])

_BINARY = {"type": "string", "format": "binary"}
_FILES = {"type": "object", "properties": {"files": {"type": "array", "items": _BINARY}}}
_BODY = {"application/octet-stream": {"schema": _BINARY}, "multipart/form-data": {"schema": _FILES}}


class Parameters(Origin):
    format: Label | None = Field(None, description="Detected when left out.")
    exit_code: Annotated[int, Field(ge=-(2**31), lt=2**32)] | None = None
    better: Better | None = Field(None, description="For metrics whose file does not say.")
    filename: Label = Field("upload", description="What errors call a file sent as the body.")


class Receipt(BaseModel):
    format: str
    results: int
    notes: list[str]
    url: str


class UploadOut(BaseModel):
    id: int
    commit: str
    suite: str
    target: str
    part: str
    is_baseline: bool = Field(description="Whether it is a tracked branch's, and not a change's.")
    created_at: datetime


@router.get("/{slug:slug}/uploads", auth=READERS)
def list_uploads(
    request: HttpRequest, slug: str, paging: Query[Paging], commit: Text = "", suite: Text = ""
) -> Page[UploadOut]:
    """The uploads, newest first."""
    project = readable(request, slug)
    rows = withdrawing.uploads_of(project)
    rows = rows.filter(commit=commit_named(project, commit)) if commit else rows
    return paging.page(rows.filter(suite__name=suite) if suite else rows, _upload_out)


@router.post(
    "/{slug:slug}/uploads",
    throttle=UploadsPerMinute(),
    response={201: Receipt, 200: Receipt},
    openapi_extra={"requestBody": {"required": True, "content": _BODY}},
)
def upload(request: Any, slug: str, parameters: Query[Parameters]) -> Status[Receipt]:
    """Store one file, or several as multipart. 201 means durably stored; 200, stored before."""
    project = _writable(request.auth, slug, parameters)
    files = _files(request, parameters.filename)
    key = _key(files, parameters)
    parsed = importers.read(
        (files.pop(0) for _ in range(len(files))),  # Kept here, they could not be freed once read.
        format=parameters.format,
        exit_code=parameters.exit_code,
        better=parameters.better,
        rules=_triage_rules(project),
    )
    trial, is_new = uploads.accept(project, parameters, key, parsed)
    notes = list(parsed.notes)
    if trial.kind == Trial.Kind.BRANCH:
        notes.append("with no `pr` and no tracked `branch`, these results are never a base")
    receipt = Receipt(
        format=parsed.format,
        results=len(parsed.results),
        notes=notes,
        url=page_of(trial),
    )
    return Status(201 if is_new else 200, receipt)


def _upload_out(run: Run) -> UploadOut:
    return UploadOut(
        id=run.pk,
        commit=run.commit.sha,
        suite=run.suite.name,
        target=run.target,
        part=f"{run.part}/{run.parts}",
        is_baseline=run.trusted,
        created_at=run.created_at,
    )


def _writable(token: Token, slug: str, origin: Origin) -> Project:
    project = own_project(token, slug)
    if token.scope == Token.Scope.READ:
        raise HttpError(403, "this token can only read")
    if token.scope == Token.Scope.PULLS and not origin.pr:
        raise HttpError(403, "this token can upload only for a pull request; give `pr`")
    return project


def _files(request: HttpRequest, filename: str) -> list[tuple[str, bytes]]:
    if request.content_type != "multipart/form-data":
        return [(filename, _body(request, MAX_BYTES))]
    # Read the body first: Django's parser would accept a truncated one.
    body = _body(request, MAX_BYTES + 2**20)
    meta = {**request.META, "CONTENT_LENGTH": len(body)}
    try:
        fields, files = MultiPartParser(meta, io.BytesIO(body), request.upload_handlers).parse()
    except TooManyFilesSent:
        raise TooLargeError(TOO_MANY_FILES) from None
    sent = [file for _, named in files.lists() for file in named]
    # Django passes over a part whose headers it cannot read, which may hold the one failure.
    parts = body.count(f"--{(request.content_params or {})['boundary']}".encode()) - 1
    if len(sent) + sum(len(values) for _, values in fields.lists()) < parts:
        raise HttpError(400, "a part of the body has no Content-Disposition that can be read")
    return [(file.name or filename, file.read()) for file in sent]


def _body(request: HttpRequest, limit: int) -> bytes:
    too_large = TooLargeError(f"an upload may be {MAX_BYTES // 2**20} MiB at most")
    declared = int(request.META.get("CONTENT_LENGTH") or 0)
    if declared > limit:
        raise too_large
    # Read the raw stream: curl labels any body a form, and Django reads a chunked one as empty.
    is_chunked = request.META.get("wsgi.input_terminated") and not declared
    try:
        body: bytes = (request.META["wsgi.input"] if is_chunked else request).read(limit + 1)
    except OSError:
        raise HttpError(400, "the body was cut off") from None
    if len(body) > limit:
        raise too_large
    if len(body) < declared:
        raise HttpError(400, "the body ended before its Content-Length")
    return body


def _key(files: list[tuple[str, bytes]], parameters: Parameters) -> str:
    """An idempotency key. Only the same files under the same `run` are a duplicate."""
    digests = sorted(hashlib.sha256(content).digest() for _, content in files)
    reading = f"{parameters.exit_code or 0} {parameters.better}".encode()
    content = hashlib.sha256(b"".join([*digests, reading])).hexdigest()
    return f"{parameters.run} {content[:32]}" if parameters.run else content


def _triage_rules(project: Project) -> tuple[TriageRule, ...]:
    """Those of the default branch, so that base and head are read by the same rules."""
    planned = project.trials.filter(kind=Trial.Kind.COMMIT, branch=project.default_branch)
    tips = planned.exclude(plan=None).exclude(head__position=None).order_by("head__position")
    latest = tips.last() if project.repository else None
    policy = latest.policy if latest else project.own_policy
    return policy.triage if policy else ()
