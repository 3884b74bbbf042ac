"""Finds the model that a user means: by a catalogue name, a path or a Hugging Face name."""

import os
import re
from functools import partial
from pathlib import Path

from ulpgate.config.catalogue import CHECKPOINTS, known_model
from ulpgate.errors import InputError
from workers.models import hub
from workers.models.catalogue import check_length, outline
from workers.models.fit import Estimator, estimator
from workers.models.fit.from_graph import from_graph
from workers.models.fit.memory import Estimate

_CATALOGUE_NAME = re.compile(r"\w+_(fp|bf|int)\d\w*")
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


def estimator_for(model: str, *, on_cpu: bool, dtype: str | None) -> Estimator:
    """The estimator for a model as named on the command line. No weights are downloaded."""
    if not os.path.lexists(model) and _is_catalogue_name(model):
        _refuse_dtype(dtype, model)
        return _of_catalogue(model, on_cpu)
    path = _file(model)
    if path.suffix != ".json":
        _refuse_dtype(dtype, model)
    return estimator(path, on_cpu=on_cpu, dtype=dtype)


def _is_catalogue_name(model: str) -> bool:
    """A near miss counts, so that the error can suggest the right name."""
    stems = {checkpoint.name for checkpoint in CHECKPOINTS if "_" in checkpoint.name}
    return model in stems or bool(_CATALOGUE_NAME.fullmatch(model))


def _refuse_dtype(dtype: str | None, model: str) -> None:
    if dtype:
        raise InputError(f"--precision is for a config.json; {model} has types of its own")


def _of_catalogue(name: str, on_cpu: bool) -> Estimator:
    try:
        variant = known_model(name)
    except ValueError as error:
        raise InputError(str(error)) from error
    of_graph = partial(from_graph, outline(variant).model, on_cpu=on_cpu)

    def estimate(batch: int, sequence: int) -> Estimate:
        check_length(variant, sequence)
        return of_graph(batch, sequence)

    return estimate


def _file(model: str) -> Path:
    path = Path(model)
    if os.path.lexists(model):
        return path / "config.json" if path.is_dir() else path
    if path.suffix in (".onnx", ".json") or not _HUB_NAME.fullmatch(model):
        return path  # Reading it will say that it is missing.
    try:
        return hub.download(model, "config.json")
    except hub.NotOnHubError as error:
        raise InputError(f"{model} is no file or catalogue name, and {error}") from error
