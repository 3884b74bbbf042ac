"""Loads a model through its adapter: once, or once for each shape if the adapter reads them."""

import copy
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

Shapes = dict[str, list[int]]

MOST_KEPT = 10
"""Each load may hold a copy of the weights. Timed decoding cycles through nine shapes."""


def shapes_of(inputs: Mapping[str, Any]) -> Shapes:
    """A sequence and an empty optional have no shape, and are left out."""
    tensors = np.ndarray | np.generic
    return {name: list(it.shape) for name, it in inputs.items() if isinstance(it, tensors)}


class Options(dict[str, Any]):
    """An adapter's options, which gain `shapes` when it asks for them by name.

    So an adapter that passes all its options on to a runtime never passes that one. A target's own
    option of the same name comes first.
    """

    def __init__(self, options: dict[str, Any], shapes: Shapes | None) -> None:
        super().__init__(copy.deepcopy(options))
        self._shapes = None if "shapes" in options else copy.deepcopy(shapes)
        self.were_shapes_read = False

    def __getitem__(self, key: str) -> Any:
        return super().__getitem__(self._asked(key))

    def __contains__(self, key: Any) -> bool:
        return super().__contains__(self._asked(key))

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(self._asked(key), default)

    def pop(self, key: str, *default: Any) -> Any:
        return super().pop(self._asked(key), *default)

    def _asked(self, key: str) -> str:
        if key == "shapes" and self._shapes is not None and not self.were_shapes_read:
            self[key], self.were_shapes_read = self._shapes, True
        return key


class Loaded:
    """Stands for the `run` that the adapter gave for the shapes that were last fed."""

    def __init__(
        self, adapter: Any, path: str, options: dict[str, Any], shapes: Shapes | None
    ) -> None:
        self._adapter, self._path, self._options = adapter, path, options
        self._first = Options(options, shapes)
        self._shapes = shapes or {}
        self._run = adapter(path, self._first)
        self._others: list[tuple[Shapes, Any]] = []
        """The loads for other shapes, with the one that was used last at the end."""

    @property
    def is_per_shape(self) -> bool:
        return self._first.were_shapes_read

    def __call__(self, inputs: dict[str, Any]) -> Any:
        if self.is_per_shape:
            shapes = self._shapes | shapes_of(inputs)
            if shapes != self._shapes:
                self._switch_to(shapes)
        return self._run(inputs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._run, name)

    def keep_on_device(self, outputs: list[str]) -> bool:
        """A cache grows, so with a load for each shape it must pass from one to the next."""
        keep = getattr(self._run, "keep_on_device", None)
        return bool(keep and not self.is_per_shape and keep(outputs))

    def describe(self) -> dict[str, Any]:
        """Of the last shape, but a node that any other shape left on the CPU counts too."""
        description = _described(self._run)
        placement: Counter[str] = Counter(description.get("placement"))
        for _, run in self._others:
            placement |= Counter(_described(run).get("placement"))
        return description | {"placement": placement} if placement else description

    def _switch_to(self, shapes: Shapes) -> None:
        run = next((run for known, run in self._others if known == shapes), None)
        if run is None:
            run = self._adapter(self._path, Options(self._options, shapes))
        others = [each for each in self._others if each[0] != shapes]
        self._others = [*others, (self._shapes, self._run)][1 - MOST_KEPT :]
        self._shapes, self._run = shapes, run


def _described(run: Any) -> dict[str, Any]:
    return dict(run.describe()) if hasattr(run, "describe") else {}
