"""Cobertura XML. A class's own lines count, or else its methods'; the totals are often wrong."""

import re
from collections.abc import Iterator
from itertools import groupby

from ulpgate.importers.markup import XmlElement, elements, root_tag
from ulpgate.importers.raw_results import Item
from ulpgate.importers.uploaded_file import UploadedFile
from ulpgate.messages.base import MAX_LINE
from ulpgate.messages.coverage import LineCoverage


def detect(file: UploadedFile) -> bool:
    is_clover = "<project" in file.start[:4096]
    return root_tag(file) == "coverage" and not is_clover


def read(file: UploadedFile) -> Iterator[Item]:
    yield LineCoverage.of(_hits(file))


def _hits(file: UploadedFile) -> Iterator[tuple[str, int, bool]]:
    for owner, lines in groupby(elements(file, ("line",)), key=_class_of):
        if owner is None:
            continue
        path = owner.get("filename")[-MAX_LINE:] or owner.get("name")[-MAX_LINE:] or "(unnamed)"
        own: dict[int, bool] = {}
        in_methods: dict[int, bool] = {}
        for line in lines:
            found = own if line.parent and line.parent.parent is owner else in_methods
            number, ran = _numbers(file, line)
            found[number] = ran or found.get(number, False)
        yield from ((path, number, ran) for number, ran in (own or in_methods).items())


def _class_of(line: XmlElement) -> XmlElement | None:
    ancestor = line.parent
    while ancestor and ancestor.tag != "class":
        ancestor = ancestor.parent
    return ancestor


def _numbers(file: UploadedFile, line: XmlElement) -> tuple[int, bool]:
    try:
        if re.fullmatch(r"\d{1,9}", number := line.get("number")):
            return int(number), float(line.get("hits")) > 0
    except ValueError:
        pass
    raise file.fault("a line needs a number and a count of hits", line.line)
