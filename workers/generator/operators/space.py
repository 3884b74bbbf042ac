"""One row of the table at one opset: its factors, and the draft for a choice of their options."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from ulpgate.stats.error_statistics import Array
from workers.generator import values
from workers.generator.draft import Draft, Node, label_of
from workers.generator.operators import schemas
from workers.generator.operators.pairs import Combination
from workers.generator.operators.row import Row, Tensor
from workers.generator.operators.schemas import Schema
from workers.generator.operators.table import OPTION_SINCE
from workers.generator.values import TYPES

Setting = Mapping[str, Any]
"""Values by the name of an attribute or an input, by an input's position, or for `outputs`."""

NEGATIVE_AXES_SINCE = 11
COUNT_FROM_THE_END = ("axis", "axes", "indices")
# Runtimes pack constant operands ahead of time, and push transposes through an operator.
SURROUNDINGS = [None, "weights", "fed", "transposed"]
CHANGES_RANK = {
    *("AffineGrid", "Col2Im", "Compress", "Det", "Einsum", "Expand", "Flatten", "GRU", "Gather"),
    *(
        "GatherND",
        "LSTM",
        "MatMul",
        "NegativeLogLikelihoodLoss",
        "NonMaxSuppression",
        "NonZero",
        "STFT",
        "RNN",
        "Reshape",
    ),
    *("Shape", "Size", "SoftmaxCrossEntropyLoss", "Squeeze", "Unique", "Unsqueeze"),
}


class Space:
    def __init__(self, row: Row, schema: Schema, opset: int) -> None:
        self.schema, self.opset = schema, opset
        self._formals = [(each.name, each.type_str) for each in schema.inputs]
        self._attributes = set(schema.attributes)
        self._variable = schemas.data_type_variable(schema)
        self.types = schemas.allowed_types(schema, self._variable)
        self.factors = self._factors(row)
        self.sizes = [len(factor) for factor in self.factors]
        self.plainest = (0,) * len(self.factors)

    def _factors(self, row: Row) -> list[list[Setting]]:
        factors = [[_positional(option) for option in row.operands]] + [
            [option if isinstance(option, dict) else {name: option} for option in options]
            for name, options in row.factors.items()
        ]
        listed = {name for factor in factors for option in factor for name in option}
        factors += [
            [{name: option} for option in options]
            for name, options in schemas.attribute_options(self.schema).items()
            if name not in listed
        ]
        has_several = any(len(option) > 1 for option in factors[0]) or len(self._formals) > 1
        surroundings = SURROUNDINGS if has_several else [None, "transposed"]
        factors.append([{"surroundings": each} for each in surroundings])
        usable = ([option for option in factor if self._allows(option)] for factor in factors)
        return [factor for factor in usable if factor]

    def _allows(self, option: Setting) -> bool:
        known = {*self._attributes, *(name for name, _ in self._formals), "outputs", "surroundings"}
        for name, value in option.items():
            if value is None or name.isdigit():
                continue
            is_newer = isinstance(value, str) and OPTION_SINCE.get(value, 0) > self.opset
            counts_back = name in COUNT_FROM_THE_END and np.min(value, initial=0) < 0
            if name not in known or is_newer or (counts_back and self.opset < NEGATIVE_AXES_SINCE):
                return False
        return bool(max(option.get("outputs", [0])) < self.schema.max_output)

    def setting(self, combination: Combination) -> Setting:
        chosen = (factor[n] for factor, n in zip(self.factors, combination, strict=True))
        return {name: value for each in chosen for name, value in each.items() if value is not None}

    def fixed_type(self, combination: Combination) -> str | None:
        """The type of the first operand, if the table names one."""
        first = self.setting(combination)["0"]
        return first.dtype if isinstance(first, Tensor) else None

    def label(self, setting: Setting, dtype: str, value_class: str = "") -> str:
        words = [f"v{self.opset}", dtype, value_class]
        for name, value in setting.items():
            if name == "outputs" and value == [0]:
                continue
            written = label_of(value.shape, "x") if isinstance(value, Tensor) else label_of(value)
            words.append(
                written if name.isdigit() or name == "surroundings" else f"{name}={written}"
            )
        return "-".join(filter(None, words))

    def draft(self, setting: Setting, dtype: str, value_class: str, random: Generator) -> Draft:
        slots = {str(slot): slot for slot in range(len(setting))}
        slots |= {name: slot for slot, (name, _) in enumerate(self._formals)}
        operands = {slots[name]: value for name, value in setting.items() if name in slots}
        arrays = {
            f"x{slot}": self._array(slot, operand, dtype, value_class, random)
            for slot, operand in sorted(operands.items())
        }
        wanted = setting.get("outputs", range(self.schema.min_output))
        node = Node(
            self.schema.name,
            tuple(f"x{slot}" * (slot in operands) for slot in range(max(operands) + 1)),
            tuple(f"y{number}" * (number in wanted) for number in range(max(wanted) + 1)),
            {name: value for name, value in setting.items() if name in self._attributes},
        )
        draft = Draft(self.opset, (node,), {}, arrays, tuple(filter(None, node.outputs)))
        seeded = [f"x{slot}" for slot, each in sorted(operands.items()) if isinstance(each, Tensor)]
        match setting.get("surroundings"):
            case "weights":
                return draft.feeding(*seeded[:1])
            case "fed":
                return draft.feeding(*arrays)
            case "transposed":
                return _between_transposes(draft.feeding(*seeded), node)
        return draft.feeding(*seeded)

    def _array(
        self, slot: int, operand: Any, tried: str, value_class: str, random: Generator
    ) -> Array:
        if isinstance(operand, np.ndarray | np.generic):
            return np.asarray(operand)
        variable = self._formals[min(slot, len(self._formals) - 1)][1]
        allowed = schemas.allowed_types(self.schema, variable)
        name = tried if tried in allowed else allowed[0]
        if not isinstance(operand, Tensor):
            return np.asarray(operand).astype(TYPES[name])
        dtype = TYPES[operand.dtype or name]
        if operand.within:
            drawn = random.uniform(*operand.within, operand.shape)
            array = np.asarray(drawn if dtype.kind == "f" else np.floor(drawn)).astype(dtype)
        else:
            array = values.ordinary(random, operand.shape, dtype)
        is_data = variable == self._variable and dtype == TYPES[tried]
        if value_class and is_data and (slot == 0 or value_class in values.FOR_ALL_OPERANDS):
            return values.of_class(value_class, array, random)
        return array


def _positional(operands: tuple[Any, ...]) -> Setting:
    *leading, last = operands
    leading, named = (leading, last) if isinstance(last, dict) else ([*leading, last], {})
    return {**{str(slot): operand for slot, operand in enumerate(leading)}, **named}


def _between_transposes(draft: Draft, node: Node) -> Draft:
    """The first input comes with its second axis last, as images do, and the result goes back."""
    x = draft.inputs.get("x0")
    if x is None or x.ndim < 2:
        return draft
    to_last = [0, *range(2, x.ndim), 1] if x.ndim > 2 else [1, 0]
    before = Node("Transpose", ("turned",), ("x0",), {"perm": np.argsort(to_last).tolist()})
    others = {name: array for name, array in draft.inputs.items() if name != "x0"}
    keeps_rank = node.attributes.get("keepdims", 1) and node.operator not in CHANGES_RANK
    after = Node("Transpose", (node.name,), ("y",), {"perm": to_last} if keeps_rank else {})
    return replace(
        draft,
        nodes=(before, node, after),
        inputs={"turned": np.ascontiguousarray(x.transpose(to_last)), **others},
        outputs=("y", *draft.outputs[1:]),
    )
