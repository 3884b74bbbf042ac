"""Finds a change whose adapter stops using the repository's code, which then goes untested."""

import ast
import tokenize
from collections.abc import Iterator
from io import BytesIO
from pathlib import PurePosixPath

from ulpgate.planning.git import Repository
from ulpgate.planning.model_files import Commits

_SOURCE_FOLDERS = (".", "src", "python")
_OTHER_RUNTIMES = {"onnxruntime", "openvino", "ulpgate_probe"}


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
    others = [] if before & _OTHER_RUNTIMES else sorted(after & _OTHER_RUNTIMES)
    for name in sorted(before if others else before - after):
        if not _is_in(repository, head, name, beside=PurePosixPath(old).parent):
            continue
        if name in after:
            yield f"its {new} now uses {others[0]}, which may answer for {name}; take that out"
        else:
            yield f"its {new} no longer uses {name}, which may go untested; put that back"


def _file_of(repository: Repository, sha: str, module: PurePosixPath) -> str:
    """Python imports a package in place of a file of the same name."""
    package = f"{module}/__init__.py"
    return package if repository.blob(sha, package) else f"{module}.py"


def _used(source: bytes | None, function: str) -> set[str] | None:
    """The top-level modules that it imports and also refers to. None if it cannot be read."""
    if source is None:
        return None
    # An import of `*`, or of the adapter's function itself, is used without being named again.
    imports, names = [], {"*", function}
    try:
        for words in _statements(source):
            if "import" in words:
                imports += ast.parse(" ".join(words).removeprefix("lazy ")).body
            else:
                names |= _variables(words)
    except (SyntaxError, ValueError, tokenize.TokenError):
        return None
    return {
        (getattr(node, "module", None) or alias.name).partition(".")[0]
        for node in imports
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
        if (alias.asname or alias.name.partition(".")[0]) in names
    }


def _statements(source: bytes) -> Iterator[list[str]]:
    """From tokens, since the adapter may be written for a newer Python than this one can parse."""
    words: list[str] = []
    for token in tokenize.tokenize(BytesIO(source).readline):
        if token.type == tokenize.NEWLINE or token.exact_type in (tokenize.SEMI, tokenize.COLON):
            yield words
            words = []
        elif token.type in (tokenize.NAME, tokenize.OP):
            words.append(token.string)


def _variables(words: list[str]) -> set[str]:
    """The words that are not an attribute, a keyword argument or being assigned to."""
    neighbours = zip(["", *words], words, [*words[1:], ""], strict=False)
    return {word for before, word, after in neighbours if before != "." and after != "="}


def _is_in(repository: Repository, sha: str, module: str, beside: PurePosixPath) -> bool:
    folders = {beside, *map(PurePosixPath, _SOURCE_FOLDERS)}
    places = (folder / name for folder in folders for name in (module, f"{module}.py"))
    return any(repository.blob(sha, str(place)) for place in places)
