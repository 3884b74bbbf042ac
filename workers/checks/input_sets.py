"""The sets of inputs that a model is checked on: the user's, or a seeded sweep of its shapes."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ulpgate.config.models import Shape
from ulpgate.errors import InputError
from ulpgate.stats.error_statistics import Array
from ulpgate.wording import listing
from workers.graph.arrays import Arrays, is_float
from workers.graph.files import read_graph
from workers.graph.operators import conditions
from workers.graph.signature import Signature, Sizes
from workers.models.inputs import read_answers, read_inputs, seeded_feed
from workers.oracles.reference import CannotRunError, Range, Reference

# Of each row, the first that the reference can run is used. A long sequence may be past a table of
# positions, and an odd size too small for a kernel or unfit for a stride.
SWEEP = (
    (Sizes(),),
    (Sizes(batch=1),),
    (Sizes(3, 7, image_side=97), Sizes(3, 21), Sizes(3)),
    (Sizes(1, 130, image_side=320), Sizes(1, 63), Sizes(1, 40)),
)
# Tried on a graph with an If, and kept where they reach a branch that nothing else has.
OTHER_VALUES: dict[str, Callable[[Array], Array]] = {
    "positive values": np.abs,
    "negative values": lambda values: -np.abs(values),
    "zeros": np.zeros_like,
    "ones": np.ones_like,
    "large values": lambda values: 100 * np.abs(values),
    "large negative values": lambda values: -100 * np.abs(values),
}


@dataclass(frozen=True)
class InputSet:
    """Batches whose outputs are judged as one tensor."""

    batches: Sequence[Arrays]
    label: str = ""
    answers: Arrays | None = None
    """Stored answers to its one batch."""
    is_seeded: bool = False


def stored_sets(
    inputs: Sequence[Path], expected: Sequence[Path], model: Path, reference: Path
) -> list[InputSet]:
    """The user's arrays, in the float types of either file."""

    def read(reader: Callable[[Path, Path], Arrays], stored: Path) -> Arrays:
        with contextlib.suppress(InputError):
            return reader(stored, reference)
        return reader(stored, model)

    names = [path.name for path in inputs]
    labels = [n if names.count(n) == 1 else f"{n} ({i})" for i, n in enumerate(names, 1)]
    return [
        InputSet(
            [read(read_inputs, path)],
            labels[number] if len(inputs) > 1 else "",
            read(read_answers, expected[number]) if expected else None,
        )
        for number, path in enumerate(inputs)
    ]


def seeded_sets(
    reference: Path, shapes: Sequence[Shape], timeout: float
) -> tuple[list[InputSet], list[str]]:
    """Seeded inputs of these shapes, or else of the usual sweep; and notes on what they miss."""
    model = read_graph(reference)
    signature, branching = Signature(model), conditions(model.graph)
    rows = [(_sizes(shape, signature),) for shape in shapes] or SWEEP
    candidates = [[_seeded_set(signature, sizes) for sizes in row] for row in rows]
    if len({each.label for row in candidates for each in row}) == 1 and not branching:
        return [InputSet(candidates[0][0].batches)], []

    others = list(_for_branches(signature, candidates[0][0])) if branching else []
    every = {each.label: each for row in (*candidates, others) for each in row}
    with Reference(reference, [each.batches[0] for each in every.values()], timeout) as oracle:
        outcomes = zip(every, oracle.try_batches(list(branching)), strict=True)
    ran = {label: _branches(ranges) for label, ranges in outcomes if ranges is not None}

    chosen, notes = dict[str, InputSet](), []
    for row in candidates:
        if runnable := next((each for each in row if each.label in ran), None):
            chosen[runnable.label] = runnable
        elif shapes:
            raise CannotRunError(f"the reference cannot run {reference.name} at {row[0].label}")
        else:
            notes.append(f"The reference cannot run {row[0].label}, so that was left out.")
    if not chosen:  # The check will meet the reference's error, and report it.
        return candidates[0][:1], []

    reached = {branch for label in chosen for branch in ran[label]}
    for each in others:
        if new := ran.get(each.label, set()) - reached:
            chosen[each.label] = each
            reached |= new
    missed = [node for name, node in branching.items() if {(name, 0), (name, 1)} - reached]
    if missed:
        notes.append(f"No seeded input takes both branches of {listing(missed)}.")
    return list(chosen.values()), list(dict.fromkeys(notes))


def _sizes(shape: Shape, signature: Signature) -> Sizes:
    known = sorted((signature.dimension_names | {"batch", "sequence"}) - {""})
    if unknown := shape.keys() - set(known):
        raise InputError(f"shapes: no free dimension is called {min(unknown)!r}; use {known}")
    return Sizes(
        shape.get("batch", Sizes.batch), shape.get("sequence", Sizes.sequence), named=shape
    )


def _seeded_set(signature: Signature, sizes: Sizes) -> InputSet:
    """Its label has the distinct shapes, so two sets with one label are the same."""
    feed = seeded_feed(signature, sizes)
    shapes = dict.fromkeys("×".join(map(str, array.shape)) for array in feed.values())
    return InputSet([feed], ", ".join(filter(None, shapes)), is_seeded=True)


def _for_branches(signature: Signature, usual: InputSet) -> Iterator[InputSet]:
    step = _seeded_set(signature, Sizes(is_cached_step=True))
    yield InputSet(step.batches, f"{step.label} with flags on")
    feed = usual.batches[0]
    flags = [name for name, array in feed.items() if array.size == 1 and not is_float(array.dtype)]
    changed = functools.partial(_changed, feed)
    for name in flags:
        for value in (0, 1, -1):
            yield InputSet([changed({name: np.full(feed[name].shape, value)})], f"{name} = {value}")
    for label, change in OTHER_VALUES.items():
        floats = {name: change(array) for name, array in feed.items() if is_float(array.dtype)}
        yield InputSet([changed(floats)], label)


def _changed(feed: Arrays, values: Arrays) -> Arrays:
    return {name: np.asarray(values.get(name, old)).astype(old.dtype) for name, old in feed.items()}


def _branches(ranges: Mapping[str, Range]) -> set[tuple[str, float]]:
    """Each condition, with each value that it had."""
    return {(name, value) for name, extremes in ranges.items() for value in extremes}
