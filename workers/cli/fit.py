"""`ulpgate fit`: estimates a model's memory at several shapes, and says which fit."""

import re
from dataclasses import dataclass
from enum import StrEnum
from itertools import product
from typing import Annotated

import typer
from rich import box
from rich.table import Table
from rich.text import Text

from ulpgate.cli.console import AsJson, Exit, output, print_json, progress
from ulpgate.errors import InputError
from ulpgate.wording import listing, quantity
from workers.cli.activity import activity
from workers.models.fit import Estimate
from workers.models.fit.capacity import MAX_BATCH, largest_batch, parse_memory
from workers.models.fit.lookup import estimator_for

MAX_SEQUENCE = 2**24
COLUMNS = {
    "weights": "weights",
    "activations": "activations",
    "kv_cache": "KV cache",
    "total": "total",
}


class PrecisionOption(StrEnum):
    FP32 = "fp32"
    FP16 = "fp16"
    BF16 = "bf16"


@dataclass(frozen=True)
class FitRow:
    batch: int
    sequence: int
    estimate: Estimate
    fits: bool | None

    @property
    def amounts(self) -> dict[str, int]:
        return {name: getattr(self.estimate, name) for name in COLUMNS}


def fit(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL", help="A catalogue name, ONNX file, config.json or Hugging Face name."
        ),
    ],
    batch: Annotated[str, typer.Option(metavar="N,N", help="Batch sizes.")] = "1,8",
    sequence: Annotated[str, typer.Option(metavar="N,N", help="Sequence lengths.")] = "32,384",
    memory: Annotated[
        str | None, typer.Option(metavar="SIZE", help="What the device has, such as 45GiB.")
    ] = None,
    precision: Annotated[
        PrecisionOption | None, typer.Option(help="In place of the type that a config.json states.")
    ] = None,
    cpu: Annotated[
        bool, typer.Option("--cpu", help="For ONNX Runtime on a CPU, which widens fp16 to fp32.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Estimate whether a model fits in memory. Exits with 1 if none of the shapes does."""
    batches = _sizes("--batch", batch, MAX_BATCH)
    sequences = _sizes("--sequence", sequence, MAX_SEQUENCE)
    capacity = None if memory is None else parse_memory(memory)
    rows, limits = [], {}
    with activity(f"reading {model}") as announce:
        estimator = estimator_for(model, on_cpu=cpu, dtype=precision and precision.value)
        for size, length in product(batches, sequences):
            announce(f"estimating {size} × {length}")
            estimate = estimator(size, length)
            fits = None if capacity is None else estimate.total <= capacity
            rows.append(FitRow(size, length, estimate, fits))
        if capacity:
            for length in sequences:
                announce(f"finding the largest batch at sequence {length}")
                limits[length] = largest_batch(estimator, length, capacity)
    if guessed := sorted({operator for row in rows for operator in row.estimate.guessed}):
        progress.print(f"warning: the shapes after {listing(guessed)} are guessed", style="yellow")
    if as_json:
        print_json(_as_json(rows, limits))
    else:
        output.print(_table(rows))
        if not cpu:
            output.print("On a CPU, fp16 needs twice this or more: see --cpu.", style="dim")
        if capacity is not None:
            _print_conclusion(rows, limits, capacity)
    if all(row.fits is False for row in rows):
        raise typer.Exit(Exit.FAILED)


def _sizes(flag: str, written: str, most: int) -> list[int]:
    words = [word.strip() for word in written.split(",")]
    if not all(re.fullmatch("[0-9]{1,9}", word) and 1 <= int(word) <= most for word in words):
        raise InputError(f"{flag} takes numbers from 1 to {most:,}, such as 1,8; not {written!r}")
    return sorted(set(map(int, words)))


def _largest(rows: list[FitRow]) -> FitRow | None:
    fitting = (row for row in rows if row.fits)
    return max(fitting, key=lambda row: (row.batch * row.sequence, row.sequence), default=None)


def _as_json(rows: list[FitRow], limits: dict[int, int | None]) -> dict[str, object]:
    largest = _largest(rows)
    return {
        "shapes": [
            {"batch": row.batch, "sequence": row.sequence, **row.amounts, "fits": row.fits}
            for row in rows
        ],
        "largest": largest and {"batch": largest.batch, "sequence": largest.sequence},
        "limits": [{"sequence": sequence, "batch": batch} for sequence, batch in limits.items()],
    }


def _table(rows: list[FitRow]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for heading in ("batch", "sequence", *COLUMNS.values()):
        table.add_column(heading, justify="right")
    if rows[0].fits is not None:
        table.add_column("fits")
    for row in rows:
        amounts = [quantity(amount, "B") if amount else "–" for amount in row.amounts.values()]
        answer = {True: [Text("yes", "green")], False: [Text("no", "red")], None: []}[row.fits]
        table.add_row(str(row.batch), str(row.sequence), *amounts, *answer)
    return table


def _print_conclusion(rows: list[FitRow], limits: dict[int, int | None], capacity: int) -> None:
    room = quantity(capacity, "B")
    if best := _largest(rows):
        output.print(f"\nThe largest of these that fits in {room}: {best.batch} × {best.sequence}.")
    else:
        output.print(f"\nNone of these fits in {room}.")
    if None in limits.values():
        output.print("The model's batch size is fixed, so --batch changes nothing.")
    for sequence, batch in limits.items():
        if batch:
            output.print(f"At sequence {sequence}, a batch of up to {batch:,} fits.")
