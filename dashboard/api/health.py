"""Health checks for load balancers and containers, and the 503 while the database is down."""

import logging

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

from dashboard import background
from dashboard.projects.models import Project

log = logging.getLogger(__name__)

RETRY_AFTER = {"Retry-After": "5"}


def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> JsonResponse:
    """Ready if the database is. Without the broker, results are still stored and judged later."""
    Project.objects.exists()
    return JsonResponse({"database": "ok", "broker": "ok" if background.is_up() else "away"})


class DatabaseAway(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, OperationalError | InterfaceError):
            return None
        log.error("the database: %s", str(error).partition("\n")[0])
        detail = "the database cannot be used just now; try again shortly"
        return JsonResponse({"detail": detail}, status=503, headers=RETRY_AFTER)
