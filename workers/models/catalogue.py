"""Builds a catalogue model's ONNX file, once, into the cache."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from ulpgate import paths
from ulpgate.config.catalogue import Checkpoint, Sizes, Variant
from ulpgate.errors import InputError
from workers.host.atomic import whole_file, writing
from workers.models import bert, gpt2, hub, weights
from workers.models.config import read_config
from workers.models.transformer import TransformerGraph

BUILDER_VERSION = 2
"""Raise it with any change to a graph, its weights or their revision, to invalidate the cache."""

ARCHITECTURES = {"bert": bert.write, "gpt2": gpt2.write}


def build(variant: Variant) -> Path:
    """The variant's ONNX file. Its weights lie beside it, in a file that both opsets share."""
    return cached(variant.checkpoint, f"{variant.name}.onnx", partial(_write_model, variant))


def outline(variant: Variant) -> TransformerGraph:
    """The variant's graph, for which no weights need be downloaded."""
    graph = TransformerGraph(variant, sizes_of(variant.checkpoint))
    ARCHITECTURES[variant.checkpoint.architecture](graph)
    return graph


def sizes_of(checkpoint: Checkpoint) -> Sizes:
    if checkpoint.sizes:
        return checkpoint.sizes

    def fetch(file: BinaryIO) -> None:
        file.write(download(checkpoint, "config.json").read_bytes())

    return read_config(cached(checkpoint, "config.json", fetch)).sizes


def download(checkpoint: Checkpoint, name: str) -> Path:
    assert checkpoint.repository
    return hub.download(checkpoint.repository, name, checkpoint.revision)


def check_length(variant: Variant, sequence: int) -> None:
    if sequence > (longest := sizes_of(variant.checkpoint).positions):
        raise InputError(f"{variant.name} takes at most {longest} tokens, not {sequence}")


def cached(checkpoint: Checkpoint, name: str, write: Callable[[BinaryIO], None]) -> Path:
    """One of a checkpoint's files, written under a lock if it is not in the cache."""
    path = paths.cache() / "models" / f"v{BUILDER_VERSION}" / checkpoint.name / name
    if path.exists():
        return path
    with writing(path), FileLock(path.with_name(f".{name}.lock")):
        if not path.exists():
            with whole_file(path, draft=name) as file:
                write(file)
    return path


def _write_model(variant: Variant, file: BinaryIO) -> None:
    graph = outline(variant)
    cached(variant.checkpoint, graph.weights_file, partial(_write_weights, graph))
    file.write(graph.model.SerializeToString())


def _write_weights(graph: TransformerGraph, file: BinaryIO) -> None:
    """Write one weight at a time, so that only the largest need fit in memory."""
    checkpoint = graph.variant.checkpoint
    trained = download(checkpoint, "model.safetensors") if checkpoint.repository else None
    for weight in graph.weights:
        values = weights.trained(trained, weight) if trained else weights.seeded(graph, weight)
        file.seek(weight.offset)
        file.write(values.astype(graph.dtype, order="C", copy=False).data)
