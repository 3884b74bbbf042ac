"""The base of every record that crosses a process boundary."""

import hashlib
import json
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

MAX_NAME = 500
MAX_LINE = 1000
_SORTED_JSON = json.JSONEncoder(sort_keys=True)


class Message(BaseModel):
    """Immutable. Unknown keys are ignored, so that a newer peer can add some."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings", defer_build=True)


def digest(value: object) -> str:
    """A short, stable identity for any JSON value."""
    return hashlib.sha256(_SORTED_JSON.encode(value).encode()).hexdigest()[:16]


def storable(text: str) -> str:
    """The text without what PostgreSQL refuses: NUL and lone surrogates."""
    valid = text if text.isascii() else text.encode(errors="replace").decode()
    return valid.replace("\0", "\N{REPLACEMENT CHARACTER}")


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def _name(value: object) -> object:
    if not isinstance(value, str) or (len(value) <= MAX_NAME and value.isprintable()):
        return value
    name = storable(value)
    # The digest keeps two long names distinct when they differ only past the cut.
    return name if len(name) <= MAX_NAME else shorten(name, MAX_NAME - 16) + digest(name)


def _line(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.isprintable():
        return shorten(value.strip(), MAX_LINE)
    return shorten(" ".join(storable(value).splitlines()).strip(), MAX_LINE)


Name = Annotated[str, Field(min_length=1), BeforeValidator(_name)]
Line = Annotated[str, BeforeValidator(_line)]
