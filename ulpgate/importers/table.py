"""Reads CSV as a program writes it, and as a spreadsheet saves it again."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass

from ulpgate.errors import InputError
from ulpgate.importers.uploaded_file import UploadedFile
from ulpgate.messages.base import shorten
from ulpgate.wording import count

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50
_NOTHING = ("", "none", "null", "n/a", "na", "#n/a", "-")
_GROUPED = {
    ".": re.compile(r"[-+]?\d{1,3}(?:,\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[-+]?\d{1,3}(?:\.\d{3})+(?:,\d*)?"),
}
_MARKDOWN_RULE = re.compile(r":?-+:?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Record:
    file: UploadedFile
    line: int
    delimiter: str
    cells: dict[str, str]

    def fault(self, cause: str) -> InputError:
        return self.file.fault(cause, self.line)

    def word(self, column: str) -> str:
        """A cell that is part of a name, without what a spreadsheet adds to a whole number."""
        cell = self.cells.get(column, "")
        return "" if cell.lower() in _NOTHING else re.sub(r"^(\d+)[.,]0+$", r"\1", cell)

    def number(self, column: str) -> float | None:
        cell = self.cells.get(column, "")
        if cell.lower() in _NOTHING:
            return None
        digits = re.sub(r"[\s'’]", "", unicodedata.normalize("NFKC", cell)).replace(
            "\N{MINUS SIGN}", "-"
        )
        if _AMBIGUOUS.fullmatch(digits) and ("," in digits or self.delimiter == ";"):
            whole, decimal = re.sub("[.,]", "", digits), digits.replace(",", ".")
            raise self.fault(
                f"{column}: {cell} may be {whole} or {decimal}; write it as {whole} or {decimal}0"
            )
        for point, pattern in _GROUPED.items():
            is_grouped = point in digits or digits.count("," if point == "." else ".") > 1
            if is_grouped and pattern.fullmatch(digits):
                digits = digits.replace("," if point == "." else ".", "")
                break
        try:
            return float(digits.replace(",", "."))
        except ValueError:
            raise self.fault(f"{column}: {shorten(cell, 40)!r} is not a number") from None

    def numbers(self, columns: Iterable[str]) -> dict[str, float]:
        """Those of the columns that hold a number. The others may be anybody's remarks."""
        found = {}
        for column in columns:
            with suppress(InputError):
                if (number := self.number(column)) is not None:
                    found[column] = number
        return found


def find_header(file: UploadedFile, columns: Collection[str]) -> tuple[int, str] | None:
    """The number of lines above the header that has these columns, and its delimiter."""
    for above, line in enumerate(file.plain[: 2**16].split("\n")[:_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            if set(map(_column, line.split(delimiter))).issuperset(columns):
                return above, delimiter
    return None


def records(
    file: UploadedFile, columns: Collection[str], may_end_at: str | None = None
) -> list[Record]:
    """The rows under the header, which may come again where a run was appended.

    A row that is too short was cut off, unless it ends at the column `may_end_at`.
    """
    if not (found := find_header(file, columns)):
        raise file.fault(f"no header with the columns {' and '.join(columns)}", line=1)
    above, delimiter = found
    file.limit(f"\n{delimiter}", "cells")
    body = io.StringIO(file.plain.split("\n", above)[-1])
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=False)
    header: list[str] = []
    rows: list[Record] = []
    try:
        for fields in reader:
            line = above + reader.line_num
            cells = [cell.replace("\N{NO-BREAK SPACE}", " ").strip() for cell in fields]
            if set(names := [_column(cell) for cell in cells]).issuperset(columns):
                header = _header(file, line, names)
            elif _is_row(cells, delimiter):
                is_cut = len(cells) < len(header) and header[len(cells) - 1] != may_end_at
                if is_cut or any(cells[len(header) :]):
                    cause = f"{count(len(cells), 'cell')}, but the header has {len(header)}"
                    raise file.fault(cause, line)
                rows.append(Record(file, line, delimiter, dict(zip(header, cells, strict=False))))
    except csv.Error as error:
        raise file.fault(f"not valid CSV: {error}", above + reader.line_num) from None
    return rows[:-1] if rows and _is_total(rows[-1], rows[:-1]) else rows


def _is_total(row: Record, above: list[Record]) -> bool:
    """Whether it is the row of sums that a spreadsheet adds: `Total`, then numbers alone."""
    sums = row.numbers(row.cells)
    if [cell for column, cell in row.cells.items() if cell and column not in sums] != ["Total"]:
        return False
    return any(
        math.isclose(total, sum(sum(each.numbers([column]).values()) for each in above))
        for column, total in sums.items()
    )


def _is_row(cells: list[str], delimiter: str) -> bool:
    """Not a blank line, a comment or a part of Markdown's frame."""
    is_rule = delimiter == "|" and all(map(_MARKDOWN_RULE.fullmatch, filter(None, cells)))
    return any(cells) and not is_rule and not cells[0].startswith(("#", "```"))


def _header(file: UploadedFile, line: int, names: list[str]) -> list[str]:
    while not names[-1]:
        names.pop()
    named = [name for name in names if name]
    if len(set(named)) < len(named):
        raise file.fault("the header names a column twice", line)
    return names


def _column(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().strip('"\N{BYTE ORDER MARK}').strip().lower())
