"""Every address of the site."""

from django.urls import include, path, re_path

from dashboard.api import health, hooks, metrics
from dashboard.api.routes import api

urlpatterns = [
    path("healthz", health.alive, name="alive"),
    path("readyz", health.ready, name="ready"),
    path("metrics", metrics.metrics, name="metrics"),
    path("api/v1/", api.urls),
    re_path(r"^hooks/(?P<forge>[a-z]+)/?$", hooks.receive, name="webhook"),
    path("accounts/", include("dashboard.accounts.urls")),
    path("", include("dashboard.web.settings.urls")),
    path("", include("dashboard.web.controls.urls")),
    path("", include("dashboard.web.urls")),
]
