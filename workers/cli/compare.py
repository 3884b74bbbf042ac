"""`ulpgate compare`: the accuracy suite's check, on one ONNX file."""

import shutil
import tomllib
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from ulpgate.cli.console import AsJson, progress
from ulpgate.config import ulpgate_toml
from ulpgate.config.command_line import COMMAND_LINE
from ulpgate.config.models import Tolerance
from ulpgate.config.sections import FILE_NAME, AccuracySuite, Environment, Target
from ulpgate.errors import InputError, explain
from ulpgate.messages.results import CaseResult, Category
from workers.checks.against_reference import prepare
from workers.checks.assignment import Assignment
from workers.checks.check import Check
from workers.checks.checker import Checker
from workers.checks.numerics import arithmetic
from workers.cli.activity import activity
from workers.cli.compare_report import CompareReport
from workers.cli.one_file import Inputs, subject_of
from workers.diagnose import locate
from workers.host.failures import NoSignalError
from workers.host.workspace import Workspace


def compare(
    model: Annotated[Path, typer.Argument(metavar="MODEL.onnx", help="The model to check.")],
    reference: Annotated[
        Path | None,
        typer.Option(
            metavar="REF.onnx", help="Gives the right answers. Default: the model itself, in fp32."
        ),
    ] = None,
    inputs: Inputs = None,
    expected: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="Y.npz", help="The right outputs by name, one file for each --inputs."
        ),
    ] = None,
    provider: Annotated[
        str, typer.Option(metavar="NAME", help="An ONNX Runtime provider.")
    ] = "cpu",
    runtime: Annotated[
        str,
        typer.Option(metavar="NAME", help="A built-in runtime, or an adapter's module:function."),
    ] = "onnxruntime",
    target: Annotated[
        str,
        typer.Option(metavar="NAME", help="A target of ./ulpgate.toml, in place of those two."),
    ] = "",
    python: Annotated[
        str,
        typer.Option(metavar="PATH", help="The Python that has the runtime. Default: this one."),
    ] = "",
    base_python: Annotated[
        str, typer.Option(metavar="PATH", help="Run in this Python too, and judge against it.")
    ] = "",
    tolerance: Annotated[
        str, typer.Option(metavar="RULE", help="A rule as in ulpgate.toml, such as 'rms = 0.01'.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Check one ONNX file against its reference, and find the first wrong node if it fails."""
    chosen = _target(target, runtime, provider)
    head = _workspace(python, "--python", chosen)
    base = _workspace(base_python, "--base-python", chosen) if base_python else None
    assignment = Assignment(chosen, head, base, Path.cwd())
    rule, timeout = _rule(tolerance), AccuracySuite.model_fields["timeout"].default
    with activity("computing the reference") as announce:
        subject = subject_of(model, reference or model, inputs or (), expected or (), rule)
        check = prepare(subject, lambda: arithmetic(assignment), timeout)
        announce(f"running {model.name} on {target or provider}")
        on_base = _run(check, base, assignment) if base else None
        if on_base and on_base.cause and on_base.cause.category is Category.ENVIRONMENT:
            raise InputError(f"--base-python {base_python}: {on_base.cause.summary}")
        report = CompareReport(_run(check, head, assignment), on_base)
    if report.needs_locating:
        progress.print("Looking for the first wrong node…", style="dim")
        with activity("running parts of the graph"):
            report.add(*locate(check, assignment, report.head))
    raise typer.Exit(report.show(as_json))


def _target(name: str, runtime: str, provider: str) -> Target:
    if not name and runtime == COMMAND_LINE:
        raise InputError(f"--runtime {runtime}: name a --target, which has the commands")
    by_flags = Target(runtime=runtime, provider=provider)
    if not name:
        return by_flags
    if by_flags != Target():
        raise InputError("--target has its own runtime and provider; give no other")
    try:
        targets = ulpgate_toml.parse(Path(FILE_NAME).read_bytes()).targets
    except OSError as error:
        raise InputError(f"--target {name}: {FILE_NAME}: {error.strerror}") from None
    if name not in targets:
        raise InputError(f"--target {name}: {FILE_NAME} has {', '.join(targets)}")
    return targets[name]


def _workspace(python: str, flag: str, target: Target) -> Workspace:
    found = shutil.which(python) if python else ""
    if found is None:
        raise InputError(f"{flag} {python}: there is no such program")
    # Not resolved, since a virtual environment is known by the link's own place.
    environment = Environment(python=found and str(Path(found).absolute()))
    return Workspace(Path.cwd(), environment=environment, target_env=tuple(target.env.items()))


def _rule(written: str) -> Tolerance:
    try:
        return Tolerance.model_validate(tomllib.loads(f"rule = {{ {written} }}")["rule"])
    except tomllib.TOMLDecodeError:
        raise InputError(f"--tolerance: write it like 'rms = 0.01', not {written!r}") from None
    except ValidationError as error:
        raise InputError(f"--tolerance: {explain(error)}") from None


def _run(check: Check, workspace: Workspace, assignment: Assignment) -> CaseResult:
    with Checker(workspace, assignment) as checker:
        result = checker.run(check)
    if result.cause and not result.cause.party.is_the_change:
        raise NoSignalError(result.cause.summary)
    return result
