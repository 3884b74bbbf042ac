"""Loads the rules in rules/*.toml, and tells in one pass which of them a line matches.

A pattern is in RE2's syntax, ignores case and is searched for in one line. `A && B` needs both,
in any order, and binds more loosely than `|`.
"""

import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cache, lru_cache
from importlib import resources
from itertools import permutations
from typing import Any

import re2

from ulpgate.config.sections import TriageRule
from ulpgate.errors import InputError
from ulpgate.messages.results import Category


class LineRole(StrEnum):
    NOISE = auto()  # never a cause, whatever else it matches
    FRAME = auto()  # a stack frame, or quoted source
    HEADER = auto()  # the message is on the next line
    FILLER = auto()
    WRAPPER = auto()  # restates a failure or follows from it
    SUMMARY = auto()
    VERDICT = auto()  # a test failed, so what came before was not recovered from
    STEP_END = auto()  # a CI step failed; the rest is cleaning up
    REPORT_START = auto()  # a test failed, and its output follows
    REPORT_END = auto()
    RAISED = auto()  # an exception with its message
    SYMPTOM = auto()  # an exception that bad data from an earlier failure often raises
    BAD_INPUT = auto()  # the caller fed a loaded model wrongly, which no earlier fault explains
    NULL = auto()  # an object that should have been created is missing
    UNCAUGHT = auto()  # a C++ exception that ends in an abort
    ASSERTION = auto()  # a test's check, which may only report a fault that the log has too
    FRACTION = auto()  # holds a figure that is not whole
    ABORT = auto()
    ERROR = auto()  # an error in no known format
    COMPLAINT = auto()  # might be an error
    WARNING = auto()
    CHATTER = auto()  # logged below the level of a warning
    SEVERE = auto()  # logged as an error, whatever other level it names
    TAGGED = auto()  # bears a level, a status or a place in the source, as prose does not
    TRANSIENT = auto()  # a fault of the network or of a chore, which a run often survives
    RECOVERY = auto()  # the run says that it goes on
    RETRY = auto()  # it starts again what has just died
    PASSED = auto()  # a test passed, so its errors were meant
    PROGRESS = auto()  # the run is seen to go on
    COMMAND = auto()  # a script starts its next command
    EXCUSE = auto()  # the next exception is harmless
    CHAINED = auto()  # the last exception was caught
    BLAMES_PREVIOUS = auto()  # the error just before was fatal after all
    BLAMES_FALLBACK = auto()  # fails because of an earlier fallback
    QUOTE_START = auto()  # a script or a dump follows
    LISTING_START = auto()  # pytest's listing of a failed test follows
    QUOTE_END = auto()


@dataclass(frozen=True)
class Rule:
    table: str
    key: str
    pattern: str
    trigger: str
    """The pattern's longest part. The whole is costly to compile, so that waits until this hits."""


@dataclass(frozen=True, slots=True)
class Marks:
    """What the rules say of one line. Each category is named after its table."""

    roles: frozenset[LineRole] = frozenset()
    cause: Category | None = None
    likely: Category | None = None
    death: Category | None = None
    phase: Category | None = None
    pattern: str | None = None
    """The pattern that gave `cause` or `death`."""
    is_projects: bool = False


def _options() -> Any:
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    return options


def _expanded(pattern: str) -> str:
    orders = permutations(f"(?:{part})" for part in pattern.split(" && "))
    return "(?i)" + "|".join(map(".*".join, orders))


@cache
def built_in_rules() -> tuple[Rule, ...]:
    files = sorted((resources.files(__package__) / "rules").iterdir(), key=lambda file: file.name)
    return tuple(
        Rule(table, key, _expanded(pattern), _expanded(max(pattern.split(" && "), key=len)))
        for file in files
        for table, keys in tomllib.loads(file.read_text("utf-8")).items()
        for key, patterns in keys.items()
        for pattern in patterns
    )


def finder(patterns: Iterable[str]) -> Any:
    """Scans for the patterns' literal words first, and tries only the patterns that have theirs.

    One automaton for all the patterns would grow without bound on text full of their words.
    """
    options = _options()
    options.encoding = re2.Options.Encoding.LATIN1
    found = re2.Filter()
    for pattern in patterns:
        found.Add(pattern.encode(), options)
    found.Compile()
    return found


@cache
def _line_finder(for_hints: bool) -> tuple[Any, list[Rule]]:
    """The filter for the hint rules, or for all the others. Many logs never need the hints."""
    rules = [rule for rule in built_in_rules() if (rule.table == "hint") is for_hints]
    return finder(rule.trigger for rule in rules), rules


def _matches(line: bytes, for_hints: bool) -> tuple[int, ...]:
    words, rules = _line_finder(for_hints)
    return tuple(index for index in words.Match(line) or () if _holds(rules[index], line))


@lru_cache(maxsize=4096)
def _marks(matched: tuple[int, ...]) -> Marks:
    rules = [_line_finder(False)[1][index] for index in matched]
    # Of several categories, the one that Category lists first wins.
    best = {
        rule.table: rule
        for category in reversed(Category)
        for rule in rules
        if rule.key == category
    }
    found = {table: Category(rule.key) for table, rule in best.items()}
    decisive = best.get("cause") or best.get("death")
    return Marks(
        roles=frozenset(LineRole(rule.key) for rule in rules if rule.table == "role"),
        cause=found.get("cause"),
        likely=found.get("likely"),
        death=found.get("death"),
        phase=found.get("phase"),
        pattern=decisive.pattern if decisive else None,
    )


@lru_cache(maxsize=512)
def compiled(pattern: str) -> Any:
    """Compile with RE2, which takes linear time whoever wrote the pattern."""
    try:
        return re2.compile(pattern, _options())
    except re2.error:
        raise InputError(
            f"triage pattern {pattern!r} is not valid RE2, which has no look-around "
            "and no back-references"
        ) from None


def marks_of(line: str, project_rules: Sequence[TriageRule]) -> Marks:
    data = line.encode(errors="replace")
    for rule in project_rules:
        if compiled(rule.pattern).search(data):
            if rule.category == "ignore":
                return Marks(roles=frozenset({LineRole.NOISE}))
            return Marks(cause=rule.category, pattern=rule.pattern, is_projects=True)
    return _marks(_matches(data, for_hints=False))


def hint_of(line: str) -> Category | None:
    """The category that the line's words suggest, should it be an error."""
    _, rules = _line_finder(True)
    keys = {rules[index].key for index in _matches(line.encode(errors="replace"), for_hints=True)}
    return next((category for category in Category if category in keys), None)


def _holds(rule: Rule, line: bytes) -> bool:
    return rule.trigger == rule.pattern or bool(compiled(rule.pattern).search(line))
