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
    # Never a cause
    NOISE = auto()  # harmless, whatever else it matches
    FRAME = auto()  # a stack frame, quoted source, or filler between a header and its message
    HEADER = auto()  # the message is on the next line
    SUMMARY = auto()  # says no more than that something failed
    # Errors
    RAISED = auto()  # an exception with its message
    ASSERTION = auto()  # a test's check, which may only report a fault that the log has too
    FATAL = auto()  # what a program says as it aborts
    MISUSE = auto()  # a usage or syntax error, which kept a program from starting
    ERROR = auto()  # an error in no known wording
    COMPLAINT = auto()  # might be an error
    WRAPPER = auto()  # restates a failure or follows from it
    BLAMES_FALLBACK = auto()  # fails for want of something that the run seemed to do without
    # Levels
    SEVERE = auto()  # logged as an error, whatever other level it names
    MILD = auto()  # logged as a warning, or below
    TRANSIENT = auto()  # a fault of the network or of a chore, which a run often survives
    # Signs of life
    RECOVERY = auto()  # the run says that it goes on
    PASSED = auto()  # a test passed, so its errors were meant
    PROGRESS = auto()  # the run is seen to go on
    CHAINED = auto()  # the last exception was caught
    EXCUSE = auto()  # the next error is harmless
    # The parts of a log
    VERDICT = auto()  # a test or a step failed, so what came before was not recovered from
    REPORT_START = auto()  # a test failed, and its output follows
    REPORT_END = auto()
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

    @property
    def is_mild(self) -> bool:
        """Whether it was logged below the level of an error."""
        return LineRole.MILD in self.roles and LineRole.SEVERE not in self.roles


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
