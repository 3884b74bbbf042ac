"""What the commands that take one ONNX file share: its inputs, and the check to make of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from ulpgate.config.models import Tolerance
from ulpgate.errors import InputError
from workers.checks.against_reference import SHORTEST_REFERENCE_TIMEOUT, ModelUnderTest
from workers.checks.input_sets import seeded_sets, stored_sets
from workers.checks.inspection import Inspection
from workers.graph.files import fed_inputs, read_graph
from workers.graph.model_files import ModelFiles
from workers.graph.precision import half_precision

SEEDED_NOTE = "The inputs are seeded values. Give real ones with --inputs."

Inputs = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="X.npz", help="An array for each input. Repeat for more. Default: seeded values."
    ),
]


def subject_of(
    model: Path,
    reference: Path,
    inputs: Sequence[Path],
    expected: Sequence[Path],
    tolerance: Tolerance,
) -> ModelUnderTest:
    graph = read_graph(model).graph
    for file in (model, reference):
        ModelFiles.of(file)  # Its weights must be whole too.
    if expected and len(expected) != len(inputs):
        raise InputError("--expected needs the --inputs that it answers, one file for each")
    if inputs:
        sets, notes = stored_sets(inputs, expected, model, reference), list[str]()
    else:
        sets, notes = seeded_sets(reference.absolute(), (), SHORTEST_REFERENCE_TIMEOUT)
        notes.insert(0, SEEDED_NOTE)
    if unfed := {value.name for value in fed_inputs(graph)} - sets[0].batches[0].keys():
        raise InputError(f"{model} takes {min(unfed)!r}, which {reference} does not")
    return ModelUnderTest(
        name=model.name,
        model=model.absolute(),
        reference=reference.absolute(),
        inputs=sets,
        half=half_precision(graph),
        tolerance=tolerance,
        inspection=Inspection(),
        notes=tuple(notes),
    )
