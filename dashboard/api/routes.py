"""The API's routes, and its error responses, which are all `{"detail": "one line"}`."""

from functools import partial

from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, ValidationError

from dashboard.api import branches, cases, controls, jobs, runners, uploads, verdicts
from dashboard.jobs.leases import LostLeaseError
from dashboard.results.artifacts import StorageError
from ulpgate.errors import InputError
from ulpgate.importers import TooLargeError
from ulpgate.planning.git import GitError

api = NinjaAPI(title="ulpgate", version="1", urls_namespace="api")
api.add_router("", runners.router)
for _module in (uploads, verdicts, cases, branches, jobs, controls):
    api.add_router("/projects", _module.router)


def _refuse(status: int, request: HttpRequest, error: object) -> HttpResponse:
    if isinstance(error, ValidationError):
        faults = (
            (".".join(map(str, fault["loc"][1:])), fault["msg"].removeprefix("Value error, "))
            for fault in error.errors[:3]
        )
        error = "; ".join(f"{key}: {message}" if key else message for key, message in faults)
    elif isinstance(error, AuthenticationError):
        error = "send a valid token, as `Authorization: Bearer TOKEN`"
    return JsonResponse({"detail": str(error)}, status=status)


for _kind, _status in (
    (InputError, 400),
    (MultiPartParserError, 400),
    (SuspiciousOperation, 400),
    (ValidationError, 400),
    (AuthenticationError, 401),
    (LostLeaseError, 410),
    (TooLargeError, 413),
    (GitError, 424),
    (StorageError, 507),
):
    api.add_exception_handler(_kind, partial(_refuse, _status))
