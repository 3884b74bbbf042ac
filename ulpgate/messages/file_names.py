"""The names of an upload's files. Short ones stay the same wherever the files are kept."""

import re
from collections import Counter
from collections.abc import Sequence


def short_names(paths: Sequence[str]) -> list[str]:
    """Each file's own name, after as few of its folders as tell all the files apart."""
    split = [re.split(r"[/\\]", path) for path in paths]
    distinct = len(set(map(tuple, split)))
    for depth in range(1, 20):
        names = ["-".join(parts[-depth:]) for parts in split]
        if len(set(names)) >= distinct:
            break
    return names


def is_log_name(name: str) -> bool:
    return name.removesuffix(".gz").endswith(".log")


def labels(paths: Sequence[str]) -> list[str]:
    """The short names without their endings, numbered where they are still alike."""
    seen: Counter[str] = Counter()
    found = []
    for name in short_names(paths):
        stem = re.sub(r"(?:\.(?:log|txt|out))?(?:\.gz)?$", "", name) or "file"
        seen[stem] += 1
        found.append(stem if seen[stem] == 1 else f"{stem}#{seen[stem]}")
    return found
