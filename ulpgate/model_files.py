"""Finds in a commit the files that an ONNX model is made of, without loading it."""

import posixpath
import re
from functools import lru_cache

from ulpgate.git import LFS_POINTER, Repository

# In protobuf, a weight's `external_data` entry: the key `location`, and then its value's length.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x00-\x7f]|[\x80-\xff][\x01-\x7f])")


def of_model(repository: Repository, sha: str, path: str) -> list[str]:
    """The graph's file, and those of its external weights."""
    folder = posixpath.dirname(path)
    if not (blob := repository.followed_blob(sha, path)):
        return [path]
    if (names := _weight_files(repository, blob)) is None:
        # The graph cannot be read here, so any file that Git LFS keeps beside it may be a weight.
        return sorted({path, *repository.lfs_files(sha, folder)})
    return [path, *(posixpath.join(folder, name) for name in names)]


@lru_cache(maxsize=1024)
def _weight_files(repository: Repository, blob: str) -> tuple[str, ...] | None:
    content, names = repository.content(blob), set()
    if content.startswith(LFS_POINTER):
        return None
    for found in _LOCATION.finditer(content):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(found[1]))
        names.add(content[found.end() : found.end() + length].decode(errors="replace"))
    return tuple(sorted(posixpath.normpath(name) for name in names if name.isprintable()))
