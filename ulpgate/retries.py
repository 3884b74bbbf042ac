"""Which HTTP answers are worth a retry. How long to wait for one is each caller's choice."""

from http import HTTPStatus


def is_transient(status: int) -> bool:
    return status >= 500 or status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
