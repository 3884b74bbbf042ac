"""Makes the examples of each pattern and operator, and counts the drafts that were dropped."""

import hashlib
import logging
import multiprocessing
import os
import threading
from collections import Counter
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from ulpgate.errors import InputError
from ulpgate.messages.base import digest
from workers.generator import operators, patterns, variations
from workers.generator.draft import Draft, Offer
from workers.generator.examples import Example, Flaw, FlawedDraftError, answered
from workers.generator.values import generator_for

log = logging.getLogger(__name__)

Source = Callable[[int, Offer], None]
"""Offers a family's drafts for a seed."""

LONGEST_NAME = 150
MOST_PROCESSES = 4
FEW_FAMILIES = 8
"""So few are made sooner than a process starts."""


@dataclass
class Family:
    """The examples of one pattern or operator."""

    name: str
    examples: dict[str, Example] = field(default_factory=dict)
    dropped: Counter[Flaw] = field(default_factory=Counter)
    fault: str = ""
    """The error that kept the rest of its examples from being made, if one did."""
    _seen: set[bytes] = field(default_factory=set)

    def offer(self, label: str, draft: Draft) -> bool:
        name = f"{self.name}.{label}"
        if len(name) > LONGEST_NAME:
            name = f"{name[: LONGEST_NAME - 7]}_{digest(name)[:6]}"
        if name in self.examples:
            return False
        try:
            example = answered(name, draft.pruned())
        except FlawedDraftError as error:
            self.dropped[error.flaw] += 1
            return False
        content = b"".join([example.model, *(x.tobytes() for x in example.inputs.values())])
        if (key := hashlib.sha256(content).digest()) in self._seen:
            return False
        self._seen.add(key)
        self.examples[name] = example
        return True


def sources(own_patterns: Mapping[str, str]) -> dict[str, Source]:
    """By family. `own_patterns` has the text of a repository's files. Raises InputError."""
    built_in = {file.name: file.read_text(encoding="utf-8") for file in patterns.BUILT_IN}
    found: dict[str, Source] = {}
    for number, (file, text) in enumerate((*built_in.items(), *own_patterns.items())):
        for pattern in patterns.parse(text, file):
            if pattern.name in found:
                raise InputError(f"{file}: there is already a pattern called {pattern.name}")
            if number >= len(built_in):
                _require_answer(pattern, file)
            found[pattern.name] = partial(variations.drafts_of, pattern)
    return found | {name: partial(operators.drafts_of, name) for name in operators.operator_names()}


def _require_answer(pattern: patterns.Pattern, file: str) -> None:
    for draft in pattern.draws(generator_for(0, pattern.name)):
        try:
            answered(pattern.name, draft)
            return
        except FlawedDraftError as error:
            last = error
    raise InputError(f"{file}: pattern {pattern.name} is {last.flaw}: {last}") from last


def families(chosen: Mapping[str, Source], seed: int) -> Generator[Family, None, None]:
    """In order. They are made in other processes, while the caller works on the first ones."""
    make = partial(family, seed)
    if len(chosen) <= FEW_FAMILIES:
        yield from map(make, chosen, chosen.values())
        return
    count = min(os.cpu_count() or 1, MOST_PROCESSES)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _end_with_parent)
    try:
        yield from pool.map(make, chosen, chosen.values())
    finally:
        pool.shutdown(cancel_futures=True)


def family(seed: int, name: str, source: Source) -> Family:
    made = Family(name)
    try:
        source(seed, made.offer)
    except Exception as error:  # A new seed can meet a fault in one family's tables.
        made.fault = repr(error)
        log.exception("seed %d gives only %d graphs of %s", seed, len(made.examples), name)
    return made


def _end_with_parent() -> None:
    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
