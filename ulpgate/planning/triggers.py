"""Whether a suite's triggers and path filter leave it out of a change."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from fnmatch import fnmatchcase
from typing import Literal

from ulpgate.config.sections import FILE_NAME, Suite


@dataclass(frozen=True)
class Occasion:
    """Why a commit is being tested, as far as a suite's triggers care."""

    kind: Literal["pull", "branch", "commit", "nightly"] = "pull"
    draft: bool = False
    labels: Sequence[str] | None = None
    """None where labels do not exist, as in a merge queue. A suite's `label` is then ignored."""
    night: date | None = None
    """The day that a nightly run is for."""
    only_suites: Sequence[str] = ()
    """The suites that a backfill names. They run whatever their triggers say, and no others."""

    @property
    def is_change(self) -> bool:
        return self.kind in ("pull", "branch")


def left_out(
    suite: Suite, occasion: Occasion, changed: Sequence[str] | None, more_paths: Sequence[str]
) -> str:
    """Why the suite need not run, or nothing. A changed submodule ends with a slash."""
    if suite.nightly and occasion.kind != "nightly":
        return "runs only at night"
    if occasion.kind == "branch" and not suite.traits.is_uploaded:
        return "runs on pull requests and tracked branches"
    if occasion.draft and not suite.drafts:
        return "does not run on drafts"
    if suite.label and occasion.labels is not None and suite.label not in occasion.labels:
        return f"needs the label “{suite.label}”"
    # ulpgate.toml says how everything is built, so a change to it can affect any suite.
    globs = (*suite.paths, *more_paths, FILE_NAME)
    if suite.paths and changed is not None and not any(_matches(path, globs) for path in changed):
        return f"no changed file matches {', '.join(suite.paths)}"
    return ""


def _matches(path: str, globs: Sequence[str]) -> bool:
    """Match loosely, so that in doubt a suite runs: `*` crosses `/`; a folder covers its files."""
    plain = (each for glob in globs for each in _without_braces(glob))
    patterns = [re.sub(r"\*\*/", "*", glob).removeprefix("./").strip("/") for glob in plain]
    if path.endswith("/") and any(_may_reach_into(path, each) for each in patterns):
        return True
    return any(fnmatchcase(path, each) or fnmatchcase(path, f"{each}/*") for each in patterns)


def _without_braces(glob: str) -> list[str]:
    """`*.{c,h}` is `*.c` and `*.h`."""
    if not (braces := re.search(r"\{([^{}]*)\}", glob)):
        return [glob]
    before, after = glob[: braces.start()], glob[braces.end() :]
    return [each for one in braces[1].split(",") for each in _without_braces(before + one + after)]


def _may_reach_into(submodule: str, pattern: str) -> bool:
    """Whether a pattern could match a file in a submodule, whose changed files are not known."""
    literal, *wild = re.split(r"[*?\[]", pattern, maxsplit=1)
    return literal.startswith(submodule) or (bool(wild) and submodule.startswith(literal))
