"""Finds where in its graph a case goes wrong, and packs the smallest graph that shows it."""

from workers.diagnose.search import locate

__all__ = ["locate"]
