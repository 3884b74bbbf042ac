"""Decides which graphs each operator gets."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from workers.generator import values
from workers.generator.draft import Offer
from workers.generator.operators import pairs, schemas
from workers.generator.operators.pairs import Combination
from workers.generator.operators.row import Effort, Row
from workers.generator.operators.space import Space
from workers.generator.operators.table import ROWS
from workers.generator.operators.table.shared import ONE, TWO

# The classes of values that each type is tried with. "" is the ordinary one.
CLASSES = {
    "f32": tuple(values.FLOAT_CLASSES),
    "f16": ("", "nan", "huge", "infinite"),
    "f64": ("", "nan", "whole", "huge"),
    "i64": ("", "large", "close", "wide", "low_half", "extreme"),
    "i32": ("sparse", "large", "close", "extreme"),
    "u8": ("",),
    "i8": ("extreme",),
    "i16": ("extreme",),
    "u32": ("extreme",),
    "u64": ("close",),
    "bool": ("",),
}
CLASSES_WHEN_MOVED = {"f16": ("",), "f64": ("nan",), "i64": ("wide",), "u8": ("",), "bool": ("",)}
# Kernels choose a path by their attributes, so these classes meet other ones than the plainest too.
WITH_OTHER_ATTRIBUTES = ("ties", "nan", "masked", "offset", "negative", "close")
USUAL_OPSET = 13
# Their schemas look like those of operators that work element by element.
NOT_ELEMENTWISE = (
    "Bernoulli",
    "Random",
    "Multinomial",
    "Global",
    "Window",
    "Like",
    "Image",
    "Optional",
)


def operator_names() -> list[str]:
    return [name for name in schemas.versions() if _rows(name)]


def drafts_of(operator: str, seed: int, offer: Offer) -> None:
    for row in _rows(operator):
        spaces = [
            Space(row, schema, opset) for opset, schema in _versions(operator, row.since).items()
        ]
        trial = _Trial(operator, seed, offer)
        if row.effort is Effort.ONCE:
            trial.plainest(spaces)
            continue
        for _, alike in groupby(spaces, lambda each: (schemas.interface(each.schema), each.sizes)):
            trial.attributes(list(alike))
        if row.effort is not Effort.PAIRS:
            trial.classes(spaces, CLASSES if row.effort is Effort.FULL else CLASSES_WHEN_MOVED)


def _versions(operator: str, since: int) -> dict[int, schemas.Schema]:
    """Of the versions up to `since`, only the last."""
    return {max(opset, since): each for opset, each in schemas.versions()[operator].items()}


def _rows(operator: str) -> list[Row]:
    return [row for row in ROWS if operator in row.operators] or list(_implied_row(operator))


def _implied_row(operator: str) -> Iterator[Row]:
    """The row of an operator that, by its schema, works element by element."""
    *_, schema = schemas.versions()[operator].values()
    variables = {each.type_str for each in schema.inputs}
    if (
        len(variables) == len(schema.outputs) == 1
        and schema.min_input == schema.max_input <= 2
        and schemas.allowed_types(schema, *variables)
        and schemas.allowed_types(schema, schema.outputs[0].type_str)
        and schema.attributes.keys() == schemas.attribute_options(schema).keys() | _text(schema)
        and not any(word in operator for word in NOT_ELEMENTWISE)
    ):
        yield Row(operator, ONE if schema.min_input == 1 else TWO)


def _text(schema: schemas.Schema) -> set[str]:
    return {name for name, each in schema.attributes.items() if each.default_value.s}


class _Trial:
    def __init__(self, operator: str, seed: int, offer: Offer) -> None:
        self.operator, self.seed, self.offer = operator, seed, offer
        self.random = values.generator_for(seed, operator)
        self.accepted: dict[Space, list[Combination]] = {}

    def plainest(self, spaces: list[Space]) -> None:
        space = next((each for each in spaces if each.opset >= 18), spaces[-1])
        self._try(space, space.plainest)

    def attributes(self, alike: list[Space]) -> None:
        """All pairs at one of several versions that differ only in types, and one at the others."""
        main = _usual(alike)
        covering = pairs.cover(main.sizes, self.random, lambda chosen: self._try(main, chosen))
        for space in alike:
            self.accepted[space] = covering
            if space is not main:
                self._try(space, self._any(space))

    def classes(self, spaces: list[Space], classes: Mapping[str, Sequence[str]]) -> None:
        for dtype, names in classes.items():
            if not (able := [space for space in spaces if dtype in space.types]):
                continue
            space = _usual(able)
            if space.fixed_type(space.plainest) not in (None, dtype):
                continue
            for name in names:
                self._try(space, space.plainest, dtype, name)
                if name in WITH_OTHER_ATTRIBUTES and len(self.accepted.get(space, ())) > 8:
                    other = self._any(space)
                    # Its options may fix another type, which has no such class.
                    if name in values.classes_of(values.TYPES[space.fixed_type(other) or dtype]):
                        self._try(space, other, dtype, name)

    def _any(self, space: Space) -> Combination:
        known = self.accepted.get(space) or [space.plainest]
        return known[self.random.integers(len(known))]

    def _try(
        self, space: Space, chosen: Combination, dtype: str = "", value_class: str = ""
    ) -> bool:
        setting, dtype = space.setting(chosen), space.fixed_type(chosen) or dtype or space.types[0]
        label = space.label(setting, dtype, value_class)
        random = values.generator_for(self.seed, self.operator, label)
        return self.offer(label, space.draft(setting, dtype, value_class, random))


def _usual(spaces: list[Space]) -> Space:
    """The version that is in force at a common opset, or else the nearest."""
    return next((each for each in reversed(spaces) if each.opset <= USUAL_OPSET), spaces[0])
