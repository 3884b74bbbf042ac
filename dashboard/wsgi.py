"""The site as a WSGI application."""

from typing import Any

from django.core.handlers.wsgi import WSGIHandler


class Site(WSGIHandler):
    def __call__(self, environ: Any, start_response: Any) -> Any:
        """Keep only the `boundary` of a Content-Type's parameters.

        Django would decode the query string by the body's `charset`, and fails on a malformed one
        before any middleware runs. A file's encoding is told from its content.
        """
        kind, *parameters = environ.get("CONTENT_TYPE", "").split(";")
        kept = [each for each in parameters if each.strip().lower().startswith("boundary=")]
        environ["CONTENT_TYPE"] = ";".join([kind, *kept])
        return super().__call__(environ, start_response)
