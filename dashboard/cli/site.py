"""The site, under Gunicorn."""

from typing import Any

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from gunicorn import glogging
from gunicorn.app.base import BaseApplication

from ulpgate import variables
from ulpgate.service import startup


class Logger(glogging.Logger):  # type: ignore[misc]
    """Sends Gunicorn's log through ours, for one format and the redaction of secrets."""

    def setup(self, cfg: Any) -> None:
        self.error_log.setLevel("WARNING")
        self.error_log.propagate = True


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        self.options = options
        super().__init__()

    def load_config(self) -> None:
        for key, value in self.options.items():
            self.cfg.set(key, value)

    def load(self) -> Any:
        get_resolver().check()  # Imports every view now, and not in the first request.
        application = get_wsgi_application()
        startup.tune()
        return application


def run(host: str, port: int) -> None:
    WebServer(
        bind=f"[{host}]:{port}" if ":" in host else f"{host}:{port}",
        workers=max(1, int(variables.WEB_CONCURRENCY.positive())),
        worker_class="gthread",
        threads=4,
        preload_app=True,
        timeout=300,
        graceful_timeout=3,
        limit_request_line=8190,
        control_socket_disable=True,
        logger_class=Logger,
    ).run()
