"""Puts a model's weights in files of a scratch folder, so that each piece of it is a small file."""

import shutil
from pathlib import Path

import onnx

from workers.graph.files import read_graph, weight_files

LARGE_MODEL = 16 * 2**20
PAGE = 4096
MOVED_WEIGHTS = "ulpgate-moved.weights"


def is_large(path: Path) -> bool:
    return path.stat().st_size > LARGE_MODEL


def stage(path: Path, folder: Path) -> onnx.ModelProto:
    """The model, as it must be written into the folder."""
    model = read_graph(path)
    # Runtimes refuse weights behind a symbolic link, and onnx those with a hard link.
    for name in weight_files(model, path):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path.parent / name, folder / name)
    if not is_large(path):
        return model

    with (folder / MOVED_WEIGHTS).open("wb") as file:
        for tensor in model.graph.initializer:
            if len(content := tensor.raw_data) >= PAGE:
                offset = file.seek(-file.tell() % PAGE, 1)
                file.write(content)
                onnx.external_data_helper.set_external_data(
                    tensor, MOVED_WEIGHTS, offset, len(content)
                )
                tensor.ClearField("raw_data")
    # A message holds on to the memory of its cleared fields.
    return onnx.load_model_from_string(model.SerializeToString())
