"""Reads the git checkout that a CI job runs in, which may be shallow, or missing."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ulpgate.errors import InputError

_SHA = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class Checkout:
    """Each answer is empty where git does not know it. `problem` says if git knows nothing."""

    git_dir: Path | None = None
    """None leaves it to git to find."""

    @classmethod
    def of_job(cls, workspace: str) -> Self:
        """The checkout around the current folder, trusted as far up as the CI's workspace.

        In a container job the checkout belongs to another user, and git refuses to find it. Naming
        it lifts that in every version of git, which `-c safe.directory` does only from 2.38.
        """
        here, top = Path.cwd(), Path(workspace).resolve()
        folders = [here, *(each for each in here.parents if each.is_relative_to(top))]
        return cls(next((each / ".git" for each in folders if (each / ".git").exists()), None))

    def problem(self) -> str:
        """Why the checkout cannot be read, or nothing if it can."""
        done = self._run("rev-parse", "HEAD")
        return done.stderr.partition("\n")[0].removeprefix("fatal: ") if done.returncode else ""

    def head(self) -> str:
        return self.commit("HEAD")

    def branch(self) -> str:
        return self._git("branch", "--show-current")

    def commit(self, revision: str) -> str:
        return self._git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def resolve(self, revision: str, flag: str) -> str:
        """The SHA for a flag's value. A whole SHA need not be in the checkout."""
        if sha := self.commit(revision):
            return sha
        if not _SHA.fullmatch(revision.lower()):
            raise InputError(f"{flag}: {revision!r} is not a full SHA, or a ref in this checkout")
        return revision.lower()

    def parents(self, commit: str) -> list[str]:
        """Read from the commit object, which names its parents even in a shallow clone."""
        header = self._git("cat-file", "--end-of-options", "commit", commit).partition("\n\n")[0]
        return re.findall(r"^parent (\w+)$", header, re.MULTILINE)

    def subject(self, commit: str) -> str:
        return self._git("log", "-1", "--format=%s", "--end-of-options", commit)

    def committed(self, commit: str) -> int | None:
        """When a commit was made, in seconds since 1970."""
        seconds = self._git("log", "-1", "--format=%ct", "--end-of-options", commit)
        return int(seconds) if seconds.isdecimal() else None

    def first_checked_out(self, commit: str) -> int | None:
        """When HEAD first came to a commit, in seconds since 1970."""
        moves = self._git("reflog", "--format=%H %gd", "--date=unix")
        return min(map(int, re.findall(commit + r" HEAD@\{(\d+)\}", moves)), default=None)

    def merged_with(self, head: str) -> str:
        """If the checkout is a merge of `head` with another commit, that commit."""
        parents = self.parents("HEAD")
        return parents[1 - parents.index(head)] if len(parents) == 2 and head in parents else ""

    def base_of(self, head: str, tip: str) -> str:
        """What `head` was merged with here, or else its merge base with the target's tip."""
        return self.merged_with(head) or self._git("merge-base", "--end-of-options", head, tip)

    def _git(self, *words: str) -> str:
        done = self._run(*words)
        return "" if done.returncode else done.stdout.strip()

    def _run(self, *words: str) -> subprocess.CompletedProcess[str]:
        command = ["git", *([f"--git-dir={self.git_dir}"] if self.git_dir else []), *words]
        try:
            return subprocess.run(command, capture_output=True, errors="replace", timeout=60)
        except OSError:
            return subprocess.CompletedProcess(command, 127, "", "git is not installed")
        except subprocess.TimeoutExpired:
            raise InputError(f"git {words[0]} gave no answer in a minute") from None
