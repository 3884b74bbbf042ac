"""Reads CSV as a program writes it, and as a spreadsheet saves it again."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator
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


def find_header(file: UploadedFile, columns: Collection[str]) -> tuple[int, str] | None:
    """The number of lines above the header that has these columns, and its delimiter."""
    for above, line in enumerate(file.plain[: 2**16].split("\n")[:_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            if set(map(_column, line.split(delimiter))).issuperset(columns):
                return above, delimiter
    return None


def records(file: UploadedFile, columns: Collection[str]) -> Iterator[Record]:
    """The rows under the header, which may come again where a run was appended."""
    if not (found := find_header(file, columns)):
        raise file.fault(f"no header with the columns {' and '.join(columns)}", line=1)
    above, delimiter = found
    file.limit(f"\n{delimiter}", "cells")
    body = io.StringIO(file.plain.split("\n", above)[-1])
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=False)
    header: list[str] = []
    try:
        for fields in reader:
            line, cells = above + reader.line_num, [cell.strip() for cell in fields]
            if set(names := [_column(cell) for cell in cells]).issuperset(columns):
                header = _header(file, line, names)
            elif any(cells) and not cells[0].startswith(("#", "```")):
                if len(cells) < len(header) or any(cells[len(header) :]):
                    cause = f"{count(len(cells), 'cell')}, but the header has {len(header)}"
                    raise file.fault(cause, line)
                yield Record(file, line, delimiter, dict(zip(header, cells, strict=False)))
    except csv.Error as error:
        raise file.fault(f"not valid CSV: {error}", above + reader.line_num) from None


def _header(file: UploadedFile, line: int, names: list[str]) -> list[str]:
    while not names[-1]:
        names.pop()
    named = [name for name in names if name]
    if len(set(named)) < len(named):
        raise file.fault("the header names a column twice", line)
    return names


def _column(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().strip('"\N{BYTE ORDER MARK}').strip().lower())
