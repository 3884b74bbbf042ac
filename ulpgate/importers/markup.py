"""Streams the wanted elements out of XML, in little memory and with no entities."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from xml.parsers.expat import ErrorString

import re2
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from ulpgate.importers.uploaded_file import UploadedFile
from ulpgate.messages.upload_limits import MAX_CASES, MAX_DEPTH

_ROOT = re.compile(
    r"(?:\s++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*+)?>)*+<(?:[\w.-]++:)?([\w.-]++)",
    re.DOTALL,
)
_DECLARATION = re.compile(r"\A(\s*+)<\?xml\s[^>]*+>")
# A colour code, whose escape character CTest, pytest and others each spell in their own way.
_COLOUR = re.compile(r"(?:\[NON-XML-CHAR-0x1B\]|&?#x1[Bb];?|&#27;)\[[\d;]{0,30}[mK]")
# XML forbids these, yet test runners copy them from a test's output, raw or as references.
_CONTROL = re.compile(
    "[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#(?:0{0,4}(?:[0-8]|1[124-9]|2\d|3[01])|x0{0,4}(?:[0-8bcefBCEF]|1[0-9a-fA-F]));"
)
# Most files have neither, which RE2 sees many times faster than `re`.
_EITHER = re2.compile(f"{_COLOUR.pattern}|{_CONTROL.pattern}")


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
        # Kept as one piece, so that a long log is one string however often it is asked for.
        self.pieces[:] = ["".join(self.pieces).strip()]
        return self.pieces[0]


def root_tag(file: UploadedFile) -> str:
    found = _ROOT.match(file.start)
    return found[1].lower() if found else ""


def elements(file: UploadedFile, tags: Collection[str]) -> Iterator[XmlElement]:
    """Each outermost element that has one of the tags, with its children and its ancestors."""
    file.limit("<=", "tags and attributes")
    collector = _Collector(file, tags)
    try:
        for text in _well_formed(file):
            collector.parser.feed(text)
            yield from collector.take()
        collector.parser.close()
    except ParseError as error:
        line, column = error.position
        cause = f"not well-formed XML at column {column + 1}: {ErrorString(error.code)}"
        raise file.fault(cause, line) from None
    except DefusedXmlException:
        raise file.fault("XML entities are not allowed", collector.line) from None
    yield from collector.take()


def _well_formed(file: UploadedFile) -> Iterator[str]:
    """The text in pieces, without what XML forbids. No such thing spans the end of a tag."""
    for index, piece in enumerate(file.plain_pieces(">")):
        text = piece if index else _DECLARATION.sub(r"\1", piece)
        yield _CONTROL.sub(" ", _COLOUR.sub("", text)) if _EITHER.search(text) else text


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
