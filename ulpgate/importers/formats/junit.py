"""JUnit XML, as pytest, GoogleTest, CTest, Surefire, Catch2, Jest and others write it."""

import re
from collections.abc import Iterator
from dataclasses import replace

import re2

from ulpgate.importers.causes import is_generic
from ulpgate.importers.logs import last_line
from ulpgate.importers.markup import XmlElement, elements, root_tag
from ulpgate.importers.raw_results import Item, Measure, RawResult, cost, cut_short
from ulpgate.importers.uploaded_file import UploadedFile
from ulpgate.messages.base import MAX_NAME
from ulpgate.messages.results import Outcome

# In order of precedence.
_VERDICTS = {"error": Outcome.ERROR, "failure": Outcome.FAILED, "skipped": Outcome.SKIPPED}
_RETRIES = {
    "flakyfailure": Outcome.FAILED,
    "flakyerror": Outcome.ERROR,
    "rerunfailure": Outcome.FAILED,
    "rerunerror": Outcome.ERROR,
}
_STATUSES = {
    "error": Outcome.ERROR,
    **dict.fromkeys(("fail", "failed", "failure"), Outcome.FAILED),
    **dict.fromkeys(("notrun", "disabled", "skipped", "suppressed", "ignored"), Outcome.SKIPPED),
}
# CTest writes these as skips, yet fails the run for them (cmCTestRunTest.cxx).
_CTEST_NOT_RUN = (
    "Unable to find executable",
    "Required Files Missing",
    "Fixture dependency failed",
    "Missing Configuration",
    "Failed to ",
    "Invalid resource spec file",
    "Insufficient resources",
)
# CTest's word for how a test ended, and the exit code that says the same.
_CTEST_ENDINGS = {
    "Timeout": 124,
    "ILLEGAL": 132,
    "Subprocess aborted": 134,
    "NUMERICAL": 136,
    "Subprocess killed": 137,
    "SEGFAULT": 139,
}
# How pytest, go-junit-report, gotestsum, Jest, Mocha, JUnit, unittest and CTest report tests that
# never loaded, or whose shared set-up failed. RE2 reads a long message many times faster than `re`.
_NOT_LOADED = re2.compile(
    r"(?m)collection failure|\[(?:build|setup) failed\]|Build error|Test suite failed to run"
    r"|(?:^|\.)(?:TestMain|initializationError|classMethod)$|unittest\.loader\._FailedTest"
    r'|(?:^|\.)setUp(?:Class|Module)\b|"before (?:all|each)" hook|Fixture dependency failed'
    r"|error while loading shared libraries|Unable to find executable"
)
_FIXTURE_FAILED = "failed on setup with"
_MAY_FAIL = "TEST_CASE tagged with !mayfail"
_EXIT_CODE = re.compile(r"exited with error code (\d{1,3})")


def detect(file: UploadedFile) -> bool:
    root = root_tag(file)
    is_trx = root == "testrun" and "microsoft.com/schemas" in file.start[:4096]
    return root in ("testsuites", "testsuite", "testrun", "testcase") and not is_trx


def read(file: UploadedFile) -> Iterator[Item]:
    # pytest reports a broken fixture once for each test that needs it. The first such test counts
    # as an ordinary failure, and the others as untested.
    first_stopped: dict[str, str] = {}
    for raw in _all_results(file):
        if raw.message.startswith(_FIXTURE_FAILED):
            test = raw.case.partition("[")[0]
            raw = replace(raw, untested=first_stopped.setdefault(raw.message, test) != test)
        yield raw


def _all_results(file: UploadedFile) -> Iterator[RawResult]:
    # Bazel writes a test's log after it, as the output of a suite that holds that test alone.
    alone: XmlElement | None = None
    for element in elements(file, ("testcase", "error", "failure", "system-out")):
        if alone:
            if element.tag == "system-out" and element.parent is alone.parent:
                alone.children.append(element)
            yield from _results(alone)
            alone = None
        if element.tag == "testcase" and element.parent and element.parent.get("tests") == "1":
            alone = element
        elif element.tag != "system-out":
            yield from _results(element)
    if alone:
        yield from _results(alone)


def _results(element: XmlElement) -> Iterator[RawResult]:
    if element.tag != "testcase":  # The suite itself failed, outside any of its cases.
        raw = _attempt(_suite_name(element) or "suite", Outcome.ERROR, [element])
        yield replace(raw, untested=True)
        return
    raw = _case(element)
    if raw.outcome.is_failure:
        messages = (child.get("message") for child in element.children)
        said = "\n".join([raw.case, *messages, raw.message])
        checks = sum(child.tag in ("error", "failure") for child in element.children)
        # With no name, it is the set-up of a whole class, as GoogleTest and Surefire report that.
        is_untested = not element.get("name") or bool(_NOT_LOADED.search(said))
        yield replace(raw, untested=is_untested, failed_checks=checks or 1)
    elif element.get("name") or (raw.outcome is Outcome.SKIPPED and element.get("classname")):
        yield raw
    elif element.attributes.keys() <= {"time"}:  # What an interrupted pytest leaves.
        yield cut_short("a test was interrupted")
    for child in element.children:
        if child.tag in _RETRIES:
            yield _attempt(raw.case, _RETRIES[child.tag], [child], earlier=True)


def _case(element: XmlElement) -> RawResult:
    name, outcome = _name(element), _outcome(element)
    if outcome is Outcome.PASSED:
        return RawResult(name, outcome, _duration(element))

    reasons = [child for child in element.children if child.tag in _VERDICTS]
    if outcome is not Outcome.SKIPPED:
        reasons = [child for child in reasons if child.tag != "skipped"] or reasons
    output = "\n".join(
        child.text for child in element.children if child.tag in ("system-out", "system-err")
    ).strip()
    said = reasons[0].get("message") if reasons else ""
    if outcome is Outcome.SKIPPED:
        if element.get("status") == "notrun" and said.startswith(_CTEST_NOT_RUN):
            return RawResult(name, Outcome.ERROR, log=output, message=said)
        return RawResult(name, outcome, message=said or (reasons[0].text if reasons else ""))
    duration = _duration(element)
    if not any(child.text for child in reasons):  # The cause can then only be in the output.
        if exited := _EXIT_CODE.fullmatch(said):
            message = last_line(output)
            return RawResult(name, outcome, duration, output, message, exit_code=int(exited[1]))
        code = _CTEST_ENDINGS.get(said)
        if (output or code) and (element.get("status") == "fail" or is_generic(said)):
            message = said if code else last_line(output)
            return RawResult(name, outcome, duration, output, message, exit_code=code)
    return _attempt(name, outcome, reasons, duration, output)


def _attempt(
    name: str,
    outcome: Outcome,
    reasons: list[XmlElement],
    measures: tuple[Measure, ...] = (),
    output: str = "",
    earlier: bool = False,
) -> RawResult:
    log = "\n".join(map(_reason_text, reasons))
    message = reasons[0].get("message") if reasons else ""
    if reasons and is_generic(message):
        message = reasons[0].text or message
    return RawResult(name, outcome, measures, log, message, output, earlier=earlier)


def _reason_text(reason: XmlElement) -> str:
    message, text = reason.get("message"), reason.text
    if not text and message and (kind := reason.get("type")) and kind not in message:
        return f"{kind}: {message}"
    return text if message in text else f"{message}\n{text}".strip()


def _outcome(element: XmlElement) -> Outcome:
    marks = [_VERDICTS.get(child.tag) for child in element.children]
    if Outcome.SKIPPED in marks and _may_fail(element):
        return Outcome.SKIPPED
    marks += [_STATUSES.get(element.get(key).lower()) for key in ("status", "result")]
    for outcome in _VERDICTS.values():
        if outcome in marks:
            return outcome
    return Outcome.PASSED


def _may_fail(case: XmlElement) -> bool:
    """Whether Catch2 allowed the failure. It also marks real ones that follow a `CHECKED_IF`."""
    counts = {case.parent.get(key) for key in ("failures", "errors")} if case.parent else None
    return counts == {"0"} and any(child.get("message") == _MAY_FAIL for child in case.children)


def _name(element: XmlElement) -> str:
    name = element.get("name")
    group = element.get("classname") or element.get("class") or _suite_name(element)
    return f"{group}.{name}" if group and name and group != name else name or group or "suite"


def _suite_name(element: XmlElement) -> str:
    return element.parent.attributes.get("name", "")[:MAX_NAME].strip() if element.parent else ""


def _duration(element: XmlElement) -> tuple[Measure, ...]:
    written = element.get("time").removesuffix("s")
    # Surefire groups thousands, and some runners follow the locale's decimal comma.
    written = written.replace(",", "" if "." in written else ".")
    if not re.fullmatch(r"\d{0,12}\.?\d{1,30}(?:[eE]-?\d\d?)?|\d{1,12}\.", written):
        return ()
    return (cost("duration", float(written), "s"),)
