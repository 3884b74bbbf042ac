"""Runs several queries as one, so that a page's queries do not grow with what it shows."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet, Value


def rows_of_each(queries: Sequence[QuerySet[Any]], *columns: str) -> list[list[tuple[Any, ...]]]:
    """Each query's rows, sorted by the first column. SQLite allows a slice only in a subquery."""
    found: list[list[tuple[Any, ...]]] = [[] for _ in queries]
    parts = [each.order_by().values_list(Value(n), *columns) for n, each in enumerate(queries)]
    for number, *row in parts[0].union(*parts[1:], all=True) if parts else ():
        found[number].append(tuple(row))
    return [sorted(rows, key=lambda row: row[0]) for rows in found]
