"""Finds a change whose adapter stops using the repository's code, which then goes untested."""

import ast
from collections.abc import Iterator
from pathlib import PurePosixPath

from ulpgate.planning.git import Repository
from ulpgate.planning.model_files import Commits

_SOURCE_FOLDERS = (".", "src", "python")


def problems(commits: Commits, runtime: str) -> Iterator[str]:
    """`runtime` is a target's, as `module:function`."""
    repository, head, base = commits.repository, commits.head, commits.base or commits.head
    dotted, _, function = runtime.partition(":")
    module = PurePosixPath(*dotted.split("."))
    old, new = (_file_of(repository, sha, module) for sha in (base, head))
    before = _used(repository.read(base, old), function)
    after = _used(repository.read(head, new), function)
    if before is None or after is None:
        return
    for name in sorted(before - after):
        if _is_in(repository, head, name, beside=PurePosixPath(old).parent):
            yield f"its {new} no longer uses {name}, which may go untested; put that back"


def _file_of(repository: Repository, sha: str, module: PurePosixPath) -> str:
    """Python imports a package in place of a file of the same name."""
    package = f"{module}/__init__.py"
    return package if repository.blob(sha, package) else f"{module}.py"


def _used(source: bytes | None, function: str) -> set[str] | None:
    """The top-level modules that it imports and also refers to. None if it cannot be read."""
    if source is None:
        return None
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    # An import of `*`, or of the adapter's function itself, is used without being named again.
    names = {"*", function} | {node.id for node in nodes if isinstance(node, ast.Name)}
    return {
        (getattr(node, "module", None) or alias.name).partition(".")[0]
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
        if (alias.asname or alias.name.partition(".")[0]) in names
    }


def _is_in(repository: Repository, sha: str, module: str, beside: PurePosixPath) -> bool:
    folders = {beside, *map(PurePosixPath, _SOURCE_FOLDERS)}
    places = (folder / name for folder in folders for name in (module, f"{module}.py"))
    return any(repository.blob(sha, str(place)) for place in places)
