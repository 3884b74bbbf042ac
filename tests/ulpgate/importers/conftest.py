"""Reads text or JSON as an upload would."""

import json

import pytest

from ulpgate import importers


def _read(content, name="results", **options):
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    data = content.encode() if isinstance(content, str) else content
    return importers.read([(name, data)], **options)


@pytest.fixture(scope="session")
def read():
    return _read


@pytest.fixture(scope="session")
def only():
    """The one result in a file."""

    def result(content, **options):
        (found,) = _read(content, **options).results
        return found

    return result
