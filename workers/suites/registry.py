"""What a suite's module must offer, and which module runs each kind."""

from collections.abc import Iterator
from typing import Any, Protocol, TypeVar, runtime_checkable

from ulpgate.config.sections import (
    AccuracySuite,
    CommandSuite,
    ConformanceSuite,
    DecodeSuite,
    GeneratedSuite,
    PerformanceSuite,
    QualitySuite,
    Suite,
    VerifySuite,
)
from workers.checks.assignment import Assignment, Output
from workers.checks.check import Check
from workers.host.workspace import Workspace
from workers.suites import (
    accuracy,
    command,
    conformance,
    decode,
    generated,
    performance,
    quality,
    verify,
)

Settings = TypeVar("Settings", contravariant=True)


class SuiteModule(Protocol[Settings]):
    def run(self, settings: Settings, assignment: Assignment) -> Iterator[tuple[Workspace, Output]]:
        """Exactly one result for each wanted case on each workspace, whatever goes wrong."""


@runtime_checkable
class ChecksModule(Protocol[Settings]):
    """Offered too by a kind whose traits say `has_checks`, so that its failures can be located."""

    def checks(self, settings: Settings, assignment: Assignment) -> Iterator[Check]: ...


def _row(settings: type[Settings], module: SuiteModule[Settings]) -> tuple[type, SuiteModule[Any]]:
    """Exists so that mypy checks the module against its type of settings."""
    return settings, module


_MODULES = dict(
    [
        _row(AccuracySuite, accuracy),
        _row(QualitySuite, quality),
        _row(DecodeSuite, decode),
        _row(VerifySuite, verify),
        _row(GeneratedSuite, generated),
        _row(ConformanceSuite, conformance),
        _row(PerformanceSuite, performance),
        _row(CommandSuite, command),
    ]
)


def module_for(settings: Suite) -> SuiteModule[Suite]:
    return _MODULES[type(settings)]
