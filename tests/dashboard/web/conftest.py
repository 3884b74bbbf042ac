"""Scans that do not wait."""

from tests.dashboard.trends.conftest import _no_waiting, main  # noqa: F401
