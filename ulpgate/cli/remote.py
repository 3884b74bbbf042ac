"""What `ulpgate show` and `ulpgate control` share: the site's flags, and printing answers."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from ulpgate.cli import server
from ulpgate.cli.console import (
    AsJson,
    cell,
    output,
    print_json,
    print_lines,
    print_table,
)
from ulpgate.client.api import Client

PAGE_SIZE = 1000
Json = dict[str, Any]
Columns = Mapping[str, Callable[[Json], object]]

LimitOption = Annotated[int, typer.Option(min=1, metavar="N", help="The most to list.")]
PullNumber = Annotated[int | None, typer.Option(min=1, metavar="N", help="A pull request.")]
RefOption = Annotated[str, typer.Option(metavar="REF", help="A SHA, its start, or a branch.")]
CaseArgument = Annotated[str, typer.Argument(help="A case's id, such as `verify/gemm_sum_f16`.")]
JobArgument = Annotated[int, typer.Argument(min=1, help="A job's id, from `ulpgate show jobs`.")]


@dataclass(frozen=True)
class Site:
    client: Client
    as_json: bool

    def get(self, route: str, **query: object) -> Json:
        return self.client.request("GET", route, params=_given(query))[1]

    def post(self, route: str, **query: object) -> Json:
        return self.client.request("POST", route, params=_given(query))[1]

    def pages(self, route: str, limit: int, **query: object) -> Json:
        """A list's first `limit` items, however many pages that takes."""
        answer = page = self.get(route, limit=min(limit, PAGE_SIZE), **query)
        while page["items"] and (got := len(answer["items"])) < min(limit, answer["count"]):
            page = self.get(route, limit=min(limit - got, PAGE_SIZE), offset=got, **query)
            answer["items"] += page["items"]
        return answer

    def print_lines(self, answer: Json, *lines: str | None) -> None:
        """The answer itself for a program, or else these lines."""
        if self.as_json:
            print_json(answer)
        else:
            print_lines(*lines)

    def print_list(self, answer: Json, columns: Columns) -> None:
        if self.as_json:
            print_json(answer)
            return
        print_rows(answer["items"], columns)
        if more := answer["count"] - len(answer["items"]):
            output.print(f"… and {more:,} more; raise --limit")
        elif not answer["items"]:
            output.print("There are none.")


def print_rows(items: list[Json], columns: Columns) -> None:
    def row(item: Json) -> list[Any]:
        return [cell(str(value(item) or "")) for value in columns.values()]

    print_table(list(columns), items, row, max_rows=len(items))


def command(app: typer.Typer) -> Callable[[Callable[..., None]], None]:
    """Register a function whose first parameter is a `Site`. It gets the flags that make one."""

    def register(function: Callable[..., None]) -> None:
        def with_site(
            *,
            url: server.Url = "",
            token: server.TokenOption = "",
            project: server.ProjectOption = "",
            as_json: AsJson = False,
            **own: Any,
        ) -> None:
            function(Site(server.connect(url, project, token), as_json), **own)

        _, *own = inspect.signature(function).parameters.values()
        *shared, _ = inspect.signature(with_site).parameters.values()
        with_site.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        with_site.__annotations__ |= function.__annotations__
        app.command(function.__name__.replace("_", "-"), help=function.__doc__)(with_site)

    return register


def _given(query: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in query.items() if value not in (None, "")}
