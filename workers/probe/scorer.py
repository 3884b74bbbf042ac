"""Runs a team's own scorer as if it were a model: `score(outputs, reference, examples)`."""

import importlib
import sys
from typing import Any

import numpy as np

ARGUMENTS = ("outputs", "reference", "examples")


def load(folder: str, options: dict[str, Any]) -> Any:
    """The scorer is imported from `folder`, which takes the place of the checkout."""
    sys.path[0] = folder
    module, _, function = options["scorer"].partition(":")
    score = getattr(importlib.import_module(module), function)

    def run(arrays: dict[str, Any]) -> list[Any]:
        arguments: dict[str, dict[str, Any]] = {argument: {} for argument in ARGUMENTS}
        for key, array in arrays.items():
            argument, _, name = key.partition(":")
            arguments[argument][name] = array
        return [np.asarray(score(*arguments.values()), np.float64)]

    return run
