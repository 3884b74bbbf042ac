"""Lists the models that a glob or a test-data folder stands for."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import TypeVar

from ulpgate.config.models import Model, ModelSource, Tolerance
from workers.models.stored_arrays import numbered

AnyModel = TypeVar("AnyModel", bound=ModelSource)


def expanded(models: Sequence[AnyModel], roots: Sequence[Path]) -> list[AnyModel]:
    """One model for each file that any of these checkouts has. Head's comes last.

    The first's test data counts. A path that matches nothing stays, to fail as an absent file does.
    """
    return [each for model in models for each in list(_members(model, roots)) or [model]]


def _members(model: AnyModel, roots: Sequence[Path]) -> Iterator[AnyModel]:
    if not (model.path and model.is_group):
        return
    found = {
        file.relative_to(root).as_posix(): match.is_dir()
        for root in roots
        for match in root.glob(model.path)
        for file in _files(match)
    }
    for path, is_in_a_folder in sorted(found.items()):
        folder = PurePosixPath(path).parent
        below = PurePosixPath(model.name, PurePosixPath(path).relative_to(model.place))
        name = str(below).removesuffix(".onnx")
        if is_in_a_folder and f"{folder}.onnx" not in found:  # Or both would have one name.
            name = name.removesuffix("/model")
        update: dict[str, object] = {"name": name, "path": path}
        if is_in_a_folder and isinstance(model, Model) and not model.inputs:
            # Only a model that the change adds may come with answers of the change's own.
            merged = roots[:-1] if any((root / path).exists() for root in roots[:-1]) else roots
            update |= _test_data(folder, merged)
            update |= {} if model.tolerance else _own_limit(folder, merged)
        yield model.model_copy(update=update)


def _files(match: Path) -> list[Path]:
    if not match.is_dir():
        return [match] if match.suffix == ".onnx" else []
    has_test_data = (match / "model.onnx").exists() and any(match.glob("test_data_set*"))
    return [match / "model.onnx"] if has_test_data else list(match.glob("*.onnx"))


def _test_data(folder: PurePosixPath, roots: Sequence[Path]) -> dict[str, object]:
    for root in roots:
        if sets := [each for each in numbered(root / folder, "test_data_set*") if each.is_dir()]:
            paths = tuple(each.relative_to(root).as_posix() for each in sets)
            has_answers = any(any(each.glob("output_*.pb")) for each in sets)
            return {"inputs": paths, "expected": paths if has_answers else ()}
    return {}


def _own_limit(folder: PurePosixPath, roots: Sequence[Path]) -> dict[str, object]:
    """The `atol` and `rtol` in the data.json of the first checkout that has this folder."""
    first = next(root / folder for root in roots if (root / folder).is_dir())
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        stated = json.loads((first / "data.json").read_bytes())
        return {"tolerance": Tolerance(atol=stated["atol"], rtol=stated["rtol"])}
    return {}
