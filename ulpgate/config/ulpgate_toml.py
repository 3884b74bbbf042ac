"""Reads ulpgate.toml, and says in one line what is wrong with it."""

import tomllib
from collections.abc import Iterator
from difflib import get_close_matches

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ulpgate.config.fields import Section
from ulpgate.config.models import FILE_TAGS
from ulpgate.config.sections import FILE_NAME, Config
from ulpgate.encoding import encoding_of
from ulpgate.errors import InputError
from ulpgate.messages.base import shorten
from ulpgate.messages.suite_kinds import TRAITS

MAX_BYTES = 2**20


def parse(content: bytes) -> Config:
    if len(content) > MAX_BYTES:
        raise InputError(f"{FILE_NAME}: larger than {MAX_BYTES // 2**20} MiB")
    try:
        text = content.decode(encoding_of(content)).replace("\r\n", "\n").replace("\r", "\n")
        return Config.model_validate(tomllib.loads(text))
    except ValidationError as error:
        problem = _explain(_root_cause(error.errors()))
    except UnicodeDecodeError as error:
        problem = f"line {content[: error.start].count(10) + 1} is not UTF-8"
    except RecursionError:
        problem = "nested too deeply"
    except ValueError as error:
        problem = f"not valid TOML: {error}"
    raise InputError(shorten(f"{FILE_NAME}: {' '.join(problem.split())}", 400))


def _root_cause(faults: list[ErrorDetails]) -> ErrorDetails:
    """Prefer an unknown key to other errors, since a misspelt key also shows as a missing one."""
    return next((fault for fault in faults if fault["type"] == "extra_forbidden"), faults[0])


def _explain(fault: ErrorDetails) -> str:
    place = list(fault["loc"])
    if place[:1] == ["suites"] and len(place) > 2 and place[2] in TRAITS:
        del place[2]  # pydantic names the union's member, which the user never wrote.
    place = [part for part in place if part not in FILE_TAGS]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)

    match fault["type"]:
        case "extra_forbidden":
            near = get_close_matches(str(place[-1]).lower(), set(_keys(Section)) - {place[-1]}, n=1)
            message = f"unknown key; did you mean {near[0]!r}?" if near else "unknown key"
        case "union_tag_invalid":
            message = f"give it a `command`, or a `kind` out of {', '.join(TRAITS)}"
        case "tuple_type" | "list_type":
            message = "should be a list, in [brackets]"
        case "model_type" | "dict_type" | "model_attributes_type":
            message = "should be a table"
        case "too_short":
            message = "should not be empty"
        case _:
            message = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{key.removeprefix('.')}: {message}" if key else message


def _keys(section: type[Section]) -> Iterator[str]:
    for kind in section.__subclasses__():
        yield from kind.model_fields
        yield from _keys(kind)
