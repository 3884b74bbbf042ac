"""What MIGraphX's test runner prints (test/include/test.hpp)."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from ulpgate.importers import logs
from ulpgate.importers.formats.migraphx_accuracy import errors, without_logger
from ulpgate.importers.raw_results import Item, RawResult, cost, cut_short
from ulpgate.importers.uploaded_file import UploadedFile
from ulpgate.messages.results import Outcome

_MARKER = re.compile(r"\[ {0,4}(RUN|COMPLETE|FAILED|SKIPPED|ERROR|=+) {0,4}\] (?<=[ =]\] )(.*)")
_ENDING = re.compile(r"(?P<name>.*?) \((?P<value>\d{1,20}(?:\.\d+)?(?:e[-+]\d\d)?)ms\)(?:: |$)")
_NOT_FOUND = re.compile(r"Test case '(.*)' not found")


def detect(file: UploadedFile) -> bool:
    # GoogleTest's marker has its spaces after the word.
    return "[   RUN    ] " in file.plain or "[ COMPLETE ] " in file.plain


def read(file: UploadedFile) -> Iterator[Item]:
    text = file.plain
    running: dict[str, str] = {}  # name: what it has printed
    finished = False
    last, tail = "", ""  # The test that the last marker started, and what follows that marker.
    markers = (found for found in _MARKER.finditer(text) if _is_the_runners(found))
    for found, following in pairwise(chain(markers, [None])):
        assert found
        mark, rest = found[1], found[2].strip()
        last, tail = "", text[found.end() + 1 : following.start() if following else None]
        if mark == "RUN":
            if rest in running:
                yield _unfinished(rest, running.pop(rest), survived=True)
            if rest:
                running[rest] = tail
            last, finished = rest, False
        elif mark == "SKIPPED":
            name, _, reason = rest.partition(": ")
            if running.pop(name, None) is not None:
                yield RawResult(name, Outcome.SKIPPED, message=reason)
        elif mark == "ERROR" and (absent := _NOT_FOUND.match(rest)):
            yield RawResult(absent[1], Outcome.ERROR, message=rest, survived=True)
        elif mark.startswith("="):
            finished = True
        # The closing list names the failures again, but with no time.
        elif ending := _ENDING.match(rest):
            yield _ended(mark, ending, running.pop(ending["name"], ""))

    yield from (_unfinished(name, log, survived=name != last) for name, log in running.items())
    if not finished:
        yield "the log stops before the runner's summary, so later tests may not have run"
        if not last:
            yield cut_short("the log stops before the runner's summary", tail)


def _is_the_runners(marker: re.Match[str]) -> bool:
    """Whether the test runner printed it. A test's own `[ ERROR ]` line is part of its log."""
    return marker[1] != "ERROR" or marker[2].startswith("Test case '")


def _ended(mark: str, ending: re.Match[str], log: str) -> RawResult:
    name, duration = ending["name"], cost("duration", logs.value(ending), "ms")
    if mark == "COMPLETE":
        return RawResult(name, Outcome.PASSED, (duration,))
    log = without_logger(log.rpartition("\n")[0])  # The last line is only the CI's prefix.
    assertion = logs.search(r"FAILED: .*", log)
    message = assertion[0] if assertion else ending.string[ending.end() :]
    return RawResult(name, Outcome.FAILED, (duration, *errors(log)), log, message)


def _unfinished(name: str, log: str, survived: bool) -> RawResult:
    message = "the test started and never finished"
    return RawResult(name, Outcome.ERROR, log=log, message=message, survived=survived)
