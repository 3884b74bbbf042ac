"""A model on disk: its graph's file and its weight files, with one digest."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ulpgate.messages.base import digest
from workers.graph.files import read_structure, weight_files


@dataclass(frozen=True)
class ModelFiles:
    graph: Path
    weights: tuple[Path, ...]

    @classmethod
    def of(cls, graph: Path) -> Self:
        """Raises InputError unless every file is there and whole."""
        names = weight_files(read_structure(graph), graph)
        return cls(graph, tuple(graph.parent / name for name in names))

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in (self.graph, *self.weights))

    def digest(self) -> str:
        return digest([_file_digest(file, *_version(file)) for file in (self.graph, *self.weights)])


def _version(file: Path) -> tuple[int, ...]:
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.lru_cache(maxsize=256)
def _file_digest(file: Path, *_version: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
