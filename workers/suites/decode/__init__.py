"""The decode suite: a language model's steps on its own KV cache, for their results and speed."""

import functools
from collections.abc import Iterator
from contextlib import suppress

from ulpgate.config.sections import AccuracySuite, DecodeSuite
from ulpgate.errors import InputError
from workers.checks.assignment import Assignment, Results
from workers.checks.check import Check
from workers.checks.numerics import arithmetic
from workers.host.failures import NoSignalError
from workers.models.groups import expanded
from workers.suites import accuracy, check_loop
from workers.suites.decode.case import DecodeCase
from workers.suites.decode.subject import DecoderUnderTest
from workers.suites.decode.timing import TimedDecoding
from workers.suites.performance.paired_timing import PairedTiming


def run(settings: DecodeSuite, assignment: Assignment) -> Results:
    subjects = _subjects(settings, assignment)
    yield from check_loop.run(_cases(subjects, assignment), assignment)
    for encoders in _encoders(subjects, settings):
        yield from accuracy.run(encoders, assignment)
    lengths = dict.fromkeys(settings.contexts)
    timed = [TimedDecoding(each, length) for each in subjects for length in lengths]
    for case in timed:
        if assignment.wants(case.name):
            assignment.announce(f"timing {case.name}")
            yield from PairedTiming(case, settings, assignment, cases=2 * len(timed)).run()


def checks(settings: DecodeSuite, assignment: Assignment) -> Iterator[Check]:
    subjects = _subjects(settings, assignment)
    for case in _cases(subjects, assignment):
        with suppress(NoSignalError, InputError):
            yield case.step_by_step()
    for encoders in _encoders(subjects, settings):
        yield from accuracy.checks(encoders, assignment)


def _subjects(settings: DecodeSuite, assignment: Assignment) -> list[DecoderUnderTest]:
    models = expanded(settings.models, assignment.roots)
    return [DecoderUnderTest(model, settings, assignment) for model in models]


def _cases(subjects: list[DecoderUnderTest], assignment: Assignment) -> Iterator[DecodeCase]:
    measured = functools.cache(lambda: arithmetic(assignment))
    return (DecodeCase(each, measured) for each in subjects if assignment.wants(each.model.name))


def _encoders(subjects: list[DecoderUnderTest], settings: DecodeSuite) -> Iterator[AccuracySuite]:
    """Each side's decoder is fed by the reference's encoder, so its own gets a check apart."""
    for encoder in filter(None, (each.encoder for each in subjects)):
        yield AccuracySuite(models=(encoder,), timeout=settings.timeout)
