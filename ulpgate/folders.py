"""Removes folders that a build has written to."""

import contextlib
import os
import shutil
from pathlib import Path


def remove(folder: Path) -> None:
    """Delete a folder, even if it holds read-only ones, as Go's module cache does."""
    for parent, inner, _ in os.walk(folder):
        for path in (Path(parent), *(Path(parent, name) for name in inner)):
            if not path.is_symlink():
                with contextlib.suppress(OSError):
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
