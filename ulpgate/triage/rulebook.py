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


@dataclass(frozen=True, slots=True, eq=False)
class Marks:
    """What the rules say of one line. Each category is named after its table.

    Lines that match the same rules share one object, whose identity is a cheap key for a cache.
    """

    roles: frozenset[LineRole] = frozenset()
    cause: Category | None = None
    likely: Category | None = None
    death: Category | None = None
    phase: Category | None = None
    pattern: str | None = None
    """The pattern that gave `cause` or `death`."""
    is_projects: bool = False

    @property
    def is_known(self) -> bool:
        """Whether a rule knows it for an error's wording."""
        is_stated = LineRole.FATAL in self.roles or LineRole.MISUSE in self.roles
        return bool(self.cause or self.likely) or is_stated

    @property
    def is_mild(self) -> bool:
        """Whether it was logged below the level of an error."""
        return LineRole.MILD in self.roles and LineRole.SEVERE not in self.roles


def _options(encoding: Any = re2.Options.Encoding.UTF8) -> Any:
    options = re2.Options()
    options.encoding = encoding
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
    found, options = re2.Filter(), _options(re2.Options.Encoding.LATIN1)
    for pattern in patterns:
        found.Add(pattern.encode(), options)
    found.Compile()
    return found


class _LineMatcher:
    """Tells which rules a line matches.

    A `finder` would try each rule that has no literal word on every line. Those are few enough
    for one automaton.
    """

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self._wordless = finder(rule.trigger for rule in rules).Match(b"", potential=True) or []
        self._worded = sorted(set(range(len(rules))).difference(self._wordless))
        self._by_words = finder(rules[index].trigger for index in self._worded)
        triggers = (rules[index].trigger for index in self._wordless)
        self._automaton = _automaton(triggers, _options(re2.Options.Encoding.LATIN1))

    def matches(self, line: str) -> tuple[int, ...]:
        """Their indices in `rules`, in order."""
        data = line.encode(errors="replace")
        found = [self._worded[index] for index in self._by_words.Match(data) or ()]
        found += [self._wordless[index] for index in self._automaton.Match(data) or ()]
        return tuple(sorted([index for index in found if _holds(self.rules[index], data)]))


@cache
def _matcher(for_hints: bool) -> _LineMatcher:
    """For the hint rules, or for all the others. Many logs never need the hints."""
    return _LineMatcher([rule for rule in built_in_rules() if (rule.table == "hint") is for_hints])


@lru_cache(maxsize=4096)
def _marks(matched: tuple[int, ...]) -> Marks:
    rules = [_matcher(False).rules[index] for index in matched]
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
    for rule in project_rules:
        if compiled(rule.pattern).search(line.encode(errors="replace")):
            if rule.category == "ignore":
                return Marks(roles=frozenset({LineRole.NOISE}))
            return Marks(cause=rule.category, pattern=rule.pattern, is_projects=True)
    return _marks(_matcher(False).matches(line))


def hint_of(line: str) -> Category | None:
    """The category that the line's words suggest, should it be an error."""
    hints = _matcher(True)
    keys = {hints.rules[index].key for index in hints.matches(line)}
    return next((category for category in Category if category in keys), None) if keys else None


def _holds(rule: Rule, line: bytes) -> bool:
    return rule.trigger == rule.pattern or bool(_whole(rule.pattern).Match(line))


@cache
def _whole(pattern: str) -> Any:
    """A set of one pattern, which says whether it matches without the cost of finding where."""
    return _automaton([pattern], _options())


def _automaton(patterns: Iterable[str], options: Any) -> Any:
    found = re2.Set.SearchSet(options)
    for pattern in patterns:
        found.Add(pattern.encode())
    found.Compile()
    return found
