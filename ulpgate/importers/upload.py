"""Turns the files of one upload, and the exit code of their run, into results."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ulpgate.config.sections import TriageRule
from ulpgate.errors import InputError
from ulpgate.importers import reach
from ulpgate.importers.causes import Explainer
from ulpgate.importers.collect import Collector
from ulpgate.importers.formats import registry
from ulpgate.importers.formats.registry import LOG, Format
from ulpgate.importers.raw_results import Item, RawResult, cut_short
from ulpgate.importers.uploaded_file import UploadedFile, unpack
from ulpgate.messages.coverage import LineCoverage
from ulpgate.messages.file_names import labels
from ulpgate.messages.results import RUN_CASE, Better, CaseResult, Category, Outcome, Written
from ulpgate.messages.upload_limits import TooLargeError
from ulpgate.triage import triage

# Ninja, Maven and Gradle exit with 1 for a failed build, as test runners do for a failed test.
_BUILD_STOPPED = ("ninja: build stopped", "[ERROR] COMPILATION ERROR", "Compilation failed; see")
# vLLM puts one in the name of each result file, which would rename its cases at every run.
_TIME_STAMP = re.compile(r"-\d{8}-\d{6}\b")
_WAYS_IN = (
    "ulpgate reads JUnit XML, a CSV with the columns name, value and unit, its own JSON, and the "
    "files of the tools in docs/formats.md"
)


@dataclass(frozen=True)
class ParsedUpload:
    format: str
    """The formats of the files, joined by `+` if they differ."""
    results: tuple[CaseResult, ...] = ()
    earlier: tuple[CaseResult, ...] = ()
    """Failed attempts that came before a case's result."""
    coverage: LineCoverage | None = None
    notes: tuple[str, ...] = ()
    written: Written = field(default_factory=Written)


def read(
    files: Iterable[tuple[str, bytes]],
    *,
    format: str | None = None,
    exit_code: int | None = None,
    better: Better | None = None,
    rules: Sequence[TriageRule] = (),
) -> ParsedUpload:
    """Read files, given by name and content. Whatever is wrong with them is an InputError."""
    forced = registry.named(format) if format else []
    parts = _joined([_Part(file, _detect(file, forced, exit_code)) for file in unpack([*files])])
    collector = Collector(better, Explainer(rules), exit_code)
    # Asking for `log` by name says that the exit code is the whole result.
    by_exit_code = bool(exit_code) or (LOG in forced and exit_code == 0)
    for part, prefix in zip(parts, _prefixes(parts), strict=True):
        _collect(part, prefix, collector, exit_code)
    if not by_exit_code:
        _refuse_empty(parts, exit_code)
    if LOG not in forced and any(part.has_results for part in parts):
        _check_plain_logs(parts, collector)

    results = list(collector.results())
    if by_exit_code and not _is_explained(exit_code or 0, results, parts):
        outcome = Outcome.ERROR if exit_code else Outcome.PASSED
        raw = RawResult(RUN_CASE, outcome, log=_log(parts), exit_code=exit_code)
        results = [result for result in results if result.case != RUN_CASE]
        results.append(collector.result(RUN_CASE, raw))
    elif reach.stops_early(_log(parts)):
        results += stopped_run(results)
    return ParsedUpload(
        format="+".join(sorted({part.format.name for part in parts} - {LOG.name})) or LOG.name,
        results=tuple(results),
        earlier=tuple(collector.result(raw.case, raw) for raw in collector.earlier),
        coverage=_merged(collector.coverage),
        notes=tuple(collector.notes),
        written=Written(files=collector.files, exit_code=exit_code),
    )


def stopped_run(results: Sequence[CaseResult]) -> list[CaseResult]:
    """For a fail-fast run that had a failure, a `(run)` error to say that tests were left out."""
    failed = [result.case for result in results if result.outcome.is_failure]
    if not failed or RUN_CASE in failed:
        return []
    raw = cut_short("it stops at a failure, and leaves the other tests out")
    return [Collector(None, Explainer(())).result(RUN_CASE, raw)]


@dataclass
class _Part:
    file: UploadedFile
    format: Format
    has_results: bool = False
    is_broken: bool = False
    shows_death: bool = False
    """Whether it is a log that ends in a case's error."""


def _detect(file: UploadedFile, forced: Sequence[Format], exit_code: int | None) -> Format:
    if len(forced) == 1:
        return forced[0]
    try:
        if forced:
            return next((format for format in forced if format.detect(file)), forced[0])
        return registry.detect(file)
    except InputError as error:
        if not exit_code or isinstance(error, TooLargeError):
            raise
        return LOG  # A failed run's output may open like JSON and go on as anything.


def _joined(parts: list[_Part]) -> list[_Part]:
    """Make one part of the files of each format that spans several."""
    joined = [part for part in parts if not part.format.spans_files]
    for format in dict.fromkeys(part.format for part in parts if part.format.spans_files):
        first, *others = (part.file for part in parts if part.format is format)
        joined.append(_Part(replace(first, companions=tuple(others)), format))
    return joined


def _collect(part: _Part, prefix: str, collector: Collector, exit_code: int | None) -> None:
    try:
        items = part.format.read(part.file)
        if exit_code and part.format in registry.PRINTED:
            items = _ended_by(exit_code, part, items)
        part.has_results = collector.add(part.file, items, prefix)
    except InputError as error:
        if not exit_code or isinstance(error, TooLargeError):
            raise
        part.is_broken = True  # A run that died leaves its file half written.
        collector.note(str(error))
    if not (part.has_results or part.is_broken or part.format is LOG):
        collector.note(f"{part.file.name}: holds no results")
    if part.has_results and part.format not in registry.PRINTED:
        part.file = UploadedFile(part.file.name, b"")  # Its memory goes to the results.


def _ended_by(exit_code: int, part: _Part, items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        if isinstance(item, RawResult):
            part.shows_death = item.outcome is Outcome.ERROR and not item.survived
            item = replace(item, exit_code=exit_code) if part.shows_death else item
        yield item


def _prefixes(parts: Sequence[_Part]) -> list[str]:
    if sum(not part.format.names_cases for part in parts) < 2:
        return [""] * len(parts)
    names = [_TIME_STAMP.sub("", part.file.name) for part in parts]
    named = zip(parts, labels(names), strict=True)
    return ["" if part.format.names_cases else f"{label}/" for part, label in named]


def _refuse_empty(parts: Sequence[_Part], exit_code: int | None) -> None:
    """Refuse an upload with no results at all, or with a plain log and no exit code."""
    if not parts:
        raise InputError("there is no file to read")
    has_results = any(part.has_results for part in parts)
    for part in parts:
        if not has_results or (part.format is LOG and exit_code is None):
            raise part.file.fault(_why_empty(part))


def _check_plain_logs(parts: Sequence[_Part], collector: Collector) -> None:
    """Note each plain log. Refuse one that looks like results, which would silently be lost."""
    for file in (part.file for part in parts if part.format is LOG):
        if registry.looks_like_data(file):
            if not file.text.strip():
                raise file.fault("the file is empty, so its results are lost")
            raise file.fault(f"not in a known format; convert it or leave it out. {_WAYS_IN}")
        collector.note(f"{file.name}: read as a plain log, with no results")


def _why_empty(part: _Part) -> str:
    if not part.file.text.strip():
        return "the file is empty"
    if part.format is LOG:
        if_a_log = "For a plain log, give the run's exit code, and `--format log` if it is 0"
        return f"not in a known format. {_WAYS_IN}. {if_a_log}"
    return f"read as {part.format.name}, but holds no results"


def _is_explained(exit_code: int, results: Sequence[CaseResult], parts: Sequence[_Part]) -> bool:
    """Whether the results account for the exit code. A failed test does not explain a kill."""
    if any(part.is_broken for part in parts) or any(one.case == RUN_CASE for one in results):
        return False
    if exit_code < 0 or 124 <= exit_code < 160 or exit_code > 255:
        return any(part.shows_death for part in parts)
    if reach.has_stray_sanitizer_report(_log(parts), results):
        return False
    # A build that failed leaves the result files of an earlier run.
    is_odd = exit_code not in reach.ORDERLY_EXITS or any(
        words in _log(parts) for words in _BUILD_STOPPED
    )
    if is_odd and triage(_log(parts), exit_code).category is Category.COMPILE:
        return False
    return any(result.outcome.is_failure for result in results)


def _log(parts: Sequence[_Part]) -> str:
    logs = [part for part in parts if part.format is LOG]
    printed = [part for part in parts if part.format in registry.PRINTED]
    return "\n".join(part.file.text for part in logs or printed)


def _merged(shards: Sequence[LineCoverage]) -> LineCoverage | None:
    return LineCoverage.merge(shards) if len(shards) > 1 else next(iter(shards), None)
