"""The options of a target whose runtime is a command line, and how their templates are read."""

import re
import shlex
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ulpgate.config.fields import Identifier, Section

COMMAND_LINE = "command"
"""The `runtime` of such a target."""

Command = list[list[str]]
"""Its words, in groups. A group that names an input or an output is repeated for each."""

_PLACEHOLDER = re.compile(r"(?<!\$)\{([a-z.]+)\}")
_TO_COMPILE = (
    *("model", "graph", "artifact", "folder"),
    *("input.name", "input.type", "input.shape", "input.dims", "output.name"),
)
_TO_RUN = (*_TO_COMPILE, "input", "output")
_OPERATOR = re.compile(r"&&?|\|\|?|;|<|\d?>.*")


def parsed(template: str) -> Command:
    words = iter(shlex.split(template.replace("\\\n", " ")))
    command = [list(_group(words)) if word == "[" else [word] for word in words]
    if not command:
        raise ValueError("a command should not be empty")
    for group in command:
        if operator := next(filter(_OPERATOR.fullmatch, group), None):
            raise ValueError(f"there is no shell to read {operator!r}; give a list of commands")
        if {"input", "output"} <= {name.partition(".")[0] for name in _named(group)}:
            raise ValueError(f"{shlex.join(group)} cannot be repeated for both inputs and outputs")
    return command


def _group(words: Iterator[str]) -> Iterator[str]:
    for word in words:
        if word == "]":
            return
        yield word
    raise ValueError("a [ has no ], with a space on each side")


def _named(texts: list[str]) -> list[str]:
    return [name for text in texts for name in _PLACEHOLDER.findall(text)]


def _template(text: str) -> str:
    if "\0" in text:
        raise ValueError("a command should hold no NUL character")
    parsed(text)
    return text


def _capturing(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groups
    except (re.error, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if not groups:
        raise ValueError("put (parentheses) around the number")
    return pattern


Templates = Annotated[
    list[Annotated[str, AfterValidator(_template)]],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
Pattern = Annotated[str, Field(max_length=500), AfterValidator(_capturing)]


class CommandLine(Section):
    compile: Templates = []
    run: Templates = Field(min_length=1)
    format: Literal["npy", "raw"] = "npy"
    time: Pattern | None = None
    """Finds a call's own time in what `run` prints."""
    metrics: dict[Identifier, Pattern] = {}
    """Each finds a number in what `compile` or `run` prints."""

    @model_validator(mode="after")
    def _placeholders_are_known(self) -> Self:
        for key, known in (("compile", _TO_COMPILE), ("run", _TO_RUN)):
            if unknown := set(_named(getattr(self, key))) - set(known):
                names = ", ".join(known)
                raise ValueError(f"`{key}` has no {{{min(unknown)}}}; it has {names}")
        if not {"output", "folder"} & set(_named(self.run)):
            raise ValueError("`run` should name {output}, the file that it writes each output to")
        return self
