"""`ulpgate compare`: the accuracy suite's check, on one ONNX file."""

import tomllib
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError
from rich.table import Table
from rich.text import Text

from ulpgate.cli.console import AsJson, Exit, output, print_json, progress
from ulpgate.config.sections import AccuracySuite, Target, Tolerance
from ulpgate.errors import InputError, explain
from ulpgate.messages.evidence import OutputDiff
from ulpgate.messages.located import Located
from ulpgate.messages.results import CaseResult, Outcome
from workers.checks.against_reference import ModelUnderTest, file_inputs, prepare
from workers.checks.assignment import Assignment
from workers.checks.check import Check
from workers.checks.checker import Checker
from workers.checks.numerics import arithmetic
from workers.cli.activity import activity
from workers.diagnose import locate
from workers.graph.files import read_graph
from workers.graph.model_files import ModelFiles
from workers.graph.precision import half_precision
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
    inputs: Annotated[
        Path | None,
        typer.Option(metavar="X.npz", help="An array for each input. Default: seeded values."),
    ] = None,
    provider: Annotated[
        str, typer.Option(metavar="NAME", help="An ONNX Runtime provider.")
    ] = "cpu",
    tolerance: Annotated[
        str, typer.Option(metavar="RULE", help="A rule as in ulpgate.toml, such as 'rms = 0.01'.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Check one ONNX file against its reference, and find the first wrong node if it fails."""
    assignment = Assignment(Target(provider=provider), Workspace(Path.cwd()))
    located = Located()
    with activity("computing the reference") as announce:
        check = _check(model, reference or model, inputs, _rule(tolerance), assignment)
        announce(f"running {model.name} on {provider}")
        with Checker(assignment.head, assignment) as checker:
            result = checker.run(check)
    if result.cause and not result.cause.party.is_the_change:
        raise NoSignalError(result.cause.summary)
    if result.outcome.is_failure:
        progress.print("Looking for the first wrong node…", style="dim")
        with activity("running parts of the graph"):
            located, _ = locate(check, assignment, result)
    if as_json:
        _print_record(result, located)
    else:
        _print_report(result, located)
    raise typer.Exit(Exit.PASSED if result.outcome is Outcome.PASSED else Exit.FAILED)


def _rule(written: str) -> Tolerance:
    try:
        return Tolerance.model_validate(tomllib.loads(f"rule = {{ {written} }}")["rule"])
    except tomllib.TOMLDecodeError:
        raise InputError(f"--tolerance: write it like 'rms = 0.01', not {written!r}") from None
    except ValidationError as error:
        raise InputError(f"--tolerance: {explain(error)}") from None


def _check(
    model: Path, reference: Path, npz: Path | None, tolerance: Tolerance, assignment: Assignment
) -> Check:
    loaded = read_graph(model)
    ModelFiles.of(model)  # Its weights must be whole too.
    feed = file_inputs(npz, model, reference)
    weights = {tensor.name for tensor in loaded.graph.initializer}
    if unfed := {value.name for value in loaded.graph.input} - weights - feed.keys():
        raise InputError(f"{model} takes {min(unfed)!r}, which {reference} does not")
    subject = ModelUnderTest(
        name=model.name,
        model=model.absolute(),
        reference=reference.absolute(),
        batches=[feed],
        half=half_precision(loaded.graph),
        tolerance=tolerance,
        notes=() if npz else ("The inputs are seeded values. Give real ones with --inputs.",),
    )
    timeout = AccuracySuite.model_fields["timeout"].default
    return prepare(subject, lambda: arithmetic(assignment), timeout)


def _print_record(result: CaseResult, located: Located) -> None:
    print_json(
        {
            "outcome": result.outcome,
            "first_divergence": located.node,
            "cause": result.cause.summary if result.cause else None,
            "outputs": [
                diff.model_dump(include={"name", "passed", "budget_used", "rms_error", "max_error"})
                for diff in (result.evidence.outputs if result.evidence else ())
            ],
        }
    )


def _print_report(result: CaseResult, located: Located) -> None:
    diffs = result.evidence.outputs if result.evidence else ()
    style = "bold green" if result.outcome is Outcome.PASSED else "bold red"
    lines = [Text.assemble((result.outcome, style), f" {result.case}")]
    if result.cause:
        lines.append(Text(result.cause.summary))
    if located.node:
        what = "First wrong node" if diffs else "Fails at node"
        lines.append(Text.assemble(f"{what}: ", (located.node, "bold"), f" ({located.operator})"))
    if located.timed_out:
        lines.append(Text("The search ran out of time, so an earlier node may be at fault."))
    lines += [
        Text(f"{diff.name} would pass with {diff.would_pass}")
        for diff in diffs
        if diff.would_pass and not diff.passed
    ]
    notes = (*(result.evidence.notes if result.evidence else ()), *located.notes)
    rules = dict.fromkeys(f"Limit: {diff.rule}" for diff in diffs)
    lines += [Text(note, style="dim") for note in (*rules, *notes)]
    if diffs:
        output.print(_table(diffs), "")
    for line in lines:
        output.print(line, soft_wrap=True)


def _table(diffs: tuple[OutputDiff, ...]) -> Table:
    table = Table("output", box=None, pad_edge=False)
    for heading in ("budget used", "RMS error", "max error"):
        table.add_column(heading, justify="right", no_wrap=True)
    for diff in diffs:
        numbers = (f"{diff.budget_used:.3g}", f"{diff.rms_error:.2e}", f"{diff.max_error:.2e}")
        cells = (diff.name, *(("-", "-", "-") if diff.problem else numbers))
        table.add_row(*map(Text, cells), style=None if diff.passed else "red")
    return table
