"""Streams the wanted elements out of XML, in little memory and with no entities."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from ulpgate.importers.uploaded_file import UploadedFile
from ulpgate.messages.upload_limits import MAX_CASES, MAX_DEPTH

CHUNK = 2**20

_ROOT = re.compile(
    r"(?:\s++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*+)?>)*+<(?:[\w.-]++:)?([\w.-]++)",
    re.DOTALL,
)
_DECLARATION = re.compile(r"\A(\s*+)<\?xml\s[^>]*+>")
# A colour code, whose escape character CTest, pytest and others each spell in their own way.
_COLOUR = re.compile(r"(?:\[NON-XML-CHAR-0x1B\]|&?#x1[Bb];?|&#27;)\[[\d;]{0,30}[mK]")
# XML forbids these, yet test runners copy them from a test's output, raw or as references.
_CONTROL = re.compile(
    r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:0{0,4}(?:[0-8]|1[124-9]|2\d|3[01])"
    r"|x0{0,4}(?:[0-8bcefBCEF]|1[0-9a-fA-F]));"
)


@dataclass(slots=True, eq=False)
class XmlElement:
    tag: str
    attributes: dict[str, str]
    line: int
    parent: "XmlElement | None"
    children: list["XmlElement"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute, "").strip()

    @property
    def text(self) -> str:
        """For a child of a wanted element, all the text inside it."""
        return "".join(self.pieces).strip()


def root_tag(file: UploadedFile) -> str:
    found = _ROOT.match(file.text[:CHUNK])
    return found[1].lower() if found else ""


def elements(file: UploadedFile, tags: Collection[str]) -> Iterator[XmlElement]:
    """Each outermost element that has one of the tags, with its children and its ancestors."""
    file.limit("<=", "tags and attributes")
    text = _CONTROL.sub(" ", _COLOUR.sub("", _DECLARATION.sub(r"\1", file.plain)))
    collector = _Collector(file, tags)
    try:
        for start in range(0, len(text), CHUNK):
            collector.parser.feed(text[start : start + CHUNK])
            yield from collector.take()
        collector.parser.close()
    except ParseError as error:
        line, column = error.position
        cause = f"not well-formed XML at column {column + 1}: {ErrorString(error.code)}"
        raise file.fault(cause, line) from None
    except DefusedXmlException:
        raise file.fault("XML entities are not allowed", collector.line) from None
    yield from collector.take()


class _Collector:
    def __init__(self, file: UploadedFile, tags: Collection[str]) -> None:
        self.file = file
        self.tags = tags
        self.open: list[XmlElement] = []
        self.wanted: XmlElement | None = None
        self.done: list[XmlElement] = []
        self.parser = DefusedXMLParser(target=self)
        self.expat = self.parser.parser

    @property
    def line(self) -> int:
        return int(self.expat.CurrentLineNumber)

    def take(self) -> list[XmlElement]:
        done, self.done = self.done, []
        return done

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        parent = self.open[-1] if self.open else None
        element = XmlElement(tag.rpartition("}")[2].lower(), attributes, self.line, parent)
        self.open.append(element)
        if len(self.open) > MAX_DEPTH:
            raise self.file.too_large(f"nested more than {MAX_DEPTH} deep", element.line)
        if self.wanted is None:
            self.wanted = element if element.tag in self.tags else None
        elif parent is self.wanted:
            element.parent = None  # A cycle would leave the freeing to the garbage collector.
            self.wanted.children.append(element)
            if len(self.wanted.children) > MAX_CASES:
                raise self.file.too_large(f"over {MAX_CASES:,} children", self.wanted.line)
        elif parent:
            element.pieces = parent.pieces
            element.pieces.append("\n")

    def data(self, text: str) -> None:
        if self.wanted:
            self.open[-1].pieces.append(text)

    def end(self, _: str) -> None:
        if (element := self.open.pop()) is self.wanted:
            self.done.append(element)
            self.wanted = None
