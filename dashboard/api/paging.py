"""Lists are given a page at a time."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from ninja import Schema
from pydantic import BaseModel, Field

T = TypeVar("T")


class Page(BaseModel, Generic[T]):
    items: list[T]
    count: int = Field(description="How many there are on all pages.")


class Paging(Schema):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, lt=2**31)

    def cut(self, rows: Sequence[Any] | QuerySet[Any]) -> list[Any]:
        return list(rows[self.offset : self.offset + self.limit])

    def page(self, rows: Sequence[Any] | QuerySet[Any], convert: Callable[[Any], T]) -> Page[T]:
        total = rows.count() if isinstance(rows, QuerySet) else len(rows)
        return Page(items=[convert(row) for row in self.cut(rows)], count=total)
