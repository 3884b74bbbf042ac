"""A history of main to write to, and scans that do not wait."""

from datetime import timedelta

import pytest


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr("dashboard.trends.scanning.QUIET", timedelta(0))
    monkeypatch.setattr("dashboard.trends.scanning.REST", 0)


@pytest.fixture
def main(gate):
    from tests.support.tracked import Main

    return Main(gate)
