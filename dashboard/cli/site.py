"""The site, under Gunicorn."""

from typing import Any

from django.urls import get_resolver
from gunicorn import glogging
from gunicorn.app.base import BaseApplication

from dashboard.wsgi import Site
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
        from dashboard import background

        # These import every view and the broker's client now, and not in a first request.
        get_resolver().check()
        background.app.connection_for_write()  # It does not connect, so no socket is forked.
        application = Site()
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
        # Longer than a client or a proxy keeps an idle connection, so that they are the ones to
        # close it. Otherwise a request may be sent just as the site hangs up.
        keepalive=90,
        graceful_timeout=3,
        limit_request_line=8190,
        control_socket_disable=True,
        logger_class=Logger,
    ).run()
