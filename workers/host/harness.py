"""The version of the runner's own code. Base's results are reused only under the same one."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path

from ulpgate import paths


@cache
def version() -> str:
    """A digest of the installed code, so that nobody has to remember to raise a number."""
    packages = (Path(paths.__file__).parent, Path(__file__).parents[1])
    kinds = ("*.py", "*.toml", "*.onnxtxt")
    files = [file for root in packages for kind in kinds for file in root.rglob(kind)]
    code = sorted(file for file in files if not file.is_relative_to(paths.FIXTURES))
    # The standard's tests and schemas, and the seeded values, may change with these.
    references = [*onnxruntime_versions(), *map(metadata.version, ("onnx", "numpy"))]
    found = hashlib.sha256(repr(references).encode())
    for file in (*code, paths.FIXTURES / "texts.txt"):
        found.update(file.read_bytes())
    return found.hexdigest()[:16]


@cache
def onnxruntime_versions() -> list[str]:
    """In ulpgate's own Python. It is sold under several names, such as onnxruntime-gpu."""
    installed = ((each.name or "", each) for each in metadata.distributions())
    return sorted(each.version for name, each in installed if name.startswith("onnxruntime"))
