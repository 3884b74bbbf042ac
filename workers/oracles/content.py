"""A digest of a model, its weight files and its inputs."""

import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path

from ulpgate.messages.base import digest
from workers.graph.arrays import Arrays
from workers.graph.files import read_graph, weight_files


def content_key(path: Path, batches: Sequence[Arrays]) -> str:
    files = [path, *(path.parent / name for name in weight_files(read_graph(path), path))]
    arrays = [
        {
            name: [str(array.dtype), array.shape, hashlib.sha256(array.tobytes()).hexdigest()]
            for name, array in batch.items()
        }
        for batch in batches
    ]
    return digest([[_file_digest(file, *_version(file)) for file in files], arrays])


def _version(file: Path) -> tuple[int, ...]:
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.lru_cache(maxsize=256)
def _file_digest(file: Path, *_version: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
