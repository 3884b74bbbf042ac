"""`ulpgate repair`: an fp16 model with few nodes kept in fp32."""

import filecmp
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from ulpgate.cli.console import AsJson, Exit, print_json, print_lines, printable, progress
from ulpgate.config.models import Tolerance
from ulpgate.errors import InputError
from ulpgate.wording import count, listing
from workers.checks.against_reference import BUDGETS, SHORTEST_REFERENCE_TIMEOUT, prepare
from workers.checks.numerics import Arithmetic
from workers.cli.activity import activity
from workers.cli.one_file import Inputs, subject_of
from workers.diagnose.repair import BeyondRepairError, Repair
from workers.graph.files import read_graph
from workers.graph.model_files import ModelFiles
from workers.graph.narrowing import save_in_fp16
from workers.graph.operators import all_nodes
from workers.graph.precision import halves_in

MOST_LISTED = 12


def repair(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL.onnx", help="An fp16 model, or an fp32 one to convert.")
    ],
    out: Annotated[Path, typer.Option(metavar="FIXED.onnx", help="The file to write.")],
    inputs: Inputs = None,
    as_json: AsJson = False,
) -> None:
    """Write the model with few nodes kept in fp32, so that it is right on a GPU."""
    files = ModelFiles.of(model)
    halves = halves_in(read_graph(model).graph)
    if halves == ["bf16"]:
        raise InputError(f"{model} is bf16, which has the range of fp32 and needs no repair")
    _require_room(files, out, is_converted=not halves)
    with TemporaryDirectory(prefix="ulpgate-repair-") as folder:
        with activity("computing the reference") as announce:
            budget = Tolerance(budget=BUDGETS["fp32"])
            subject = subject_of(model, model, inputs or (), (), budget)
            check = prepare(subject, Arithmetic, SHORTEST_REFERENCE_TIMEOUT)
            announce("reading each tensor's range")
            (scratch := Path(folder, "staged")).mkdir()
            fp16 = model if halves else save_in_fp16(files, Path(folder), _weights_of(out).name)
            search = Repair(fp16, check, scratch)
            announce("trying it under true fp16")
            try:
                repaired = search.search()
                search.require_runnable(repaired)
            except BeyondRepairError as error:
                progress.print(printable(f"{model} cannot be repaired: {error}"))
                raise typer.Exit(Exit.FAILED) from None
        search.save(repaired, out)

    kept, nodes = repaired.kept, sum(1 for _ in all_nodes(search.source.graph))
    used = max(diff.budget_used for diff in repaired.outputs)
    if as_json:
        print_json({"out": str(out), "nodes": nodes, "kept_in_fp32": kept, "budget_used": used})
        return
    print_lines(
        f"Wrote {out}, with {len(kept):,} of {count(nodes, 'node')} kept in fp32.",
        listing(kept, MOST_LISTED),
        f"Under true fp16 rounding it uses {used:.2g} of its budget.",
        *check.notes,
    )


def _require_room(files: ModelFiles, out: Path, *, is_converted: bool) -> None:
    if not out.parent.is_dir() or out.is_dir():
        raise InputError(f"--out {out}: name a file in a folder that exists")
    if out.exists() and any(map(out.samefile, (files.graph, *files.weights))):
        raise InputError(f"--out {out}: that is the model itself; name another file")
    if (
        is_converted
        and (new := _weights_of(out)).exists()
        and any(map(new.samefile, files.weights))
    ):
        raise InputError(f"--out {out}: its weights would overwrite the model's; name another file")
    for weights in () if is_converted else files.weights:
        beside = out.parent / weights.relative_to(files.graph.parent)
        if beside.exists() and not filecmp.cmp(beside, weights):
            raise InputError(f"--out {out}: the model's weights would overwrite {beside}")


def _weights_of(converted: Path) -> Path:
    return converted.with_name(f"{converted.name}.data")
