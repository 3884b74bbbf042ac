"""The few things that ulpgate asks of git."""

import re
import shutil
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Self

from filelock import FileLock

from ulpgate import folders, variables
from ulpgate.errors import UlpgateError
from ulpgate.messages.base import digest
from ulpgate.planning import stalls

SHA = r"[0-9a-f]{40}|[0-9a-f]{64}"
TIMEOUT = 1800
SILENCE = 120
"""The seconds after which git is given up if it receives nothing from a remote."""
LFS_POINTER = b"version https://git-lfs"
_SUBMODULE_MODE = "160000"
_FETCHED = ("heads/*", "pull/*/head", "merge-requests/*/head", "merge-requests/*/train")


class GitError(UlpgateError):
    pass


class NoAnswerError(GitError):
    """git did not run to its end. That must not be taken for "there is no such thing"."""


@dataclass(frozen=True)
class LogEntry:
    sha: str
    parent: str | None
    committed_at: datetime
    author: str
    subject: str


@dataclass(frozen=True)
class Repository:
    path: Path

    @classmethod
    def mirror(cls, url: str, path: Path, authorization: str = "") -> Self:
        """Bring a bare copy of a remote's branches and pull requests up to date."""
        path.parent.mkdir(parents=True, exist_ok=True)
        mirror = cls(path)
        # A header in the environment stays out of process lists, and out of the mirror's files.
        header = {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "http.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: {authorization}",
        }
        specs = [f"+refs/{refs}:refs/{refs}" for refs in _FETCHED]
        with FileLock(f"{path}.lock"):
            if not (path / "HEAD").exists():
                cls(path.parent).git("init", "--bare", "--quiet", str(path))
            for stale in path.glob("refs/**/*.lock"):  # Left by a fetch that was killed.
                stale.unlink()
            fetch = ("fetch", "--quiet", "--prune", "--", url, *specs, "+HEAD:refs/default")
            silence = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": f"{SILENCE}"}
            env = silence | (header if authorization else {})
            try:
                mirror.git(*fetch, env=env)
            except GitError as error:
                if "remote ref HEAD" not in str(error):
                    raise
                mirror.git(*fetch[:-1], env=env)
        return mirror

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        """The checkout that a folder is in, if there is one."""
        root = shutil.which("git") and cls(folder)._maybe("rev-parse", "--show-toplevel")
        return cls(Path(root)) if root else None

    def remembering(self) -> "Repository":
        """A view that asks git each question about given commits only once."""
        return _Remembering(self.path)

    def git(self, *words: str, env: dict[str, str] | None = None) -> str:
        return self._run(words, env or {}).decode(errors="replace").rstrip("\n")

    def resolve(self, name: str) -> str | None:
        """The commit that a name stands for, if there is one."""
        return self._maybe("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def tip(self, branch: str) -> str | None:
        return self.resolve(f"refs/heads/{branch}")

    def pull_head(self, number: int) -> str | None:
        """A pull request's head, on a forge that publishes it as a ref."""
        names = (f"refs/{kind}/{number}/head" for kind in ("pull", "merge-requests"))
        return next(filter(None, map(self.resolve, names)), None)

    def default_branch(self) -> str | None:
        """The branch that a mirror's remote has checked out."""
        listing = ("for-each-ref", "--points-at=refs/default", "--format=%(refname:strip=2)")
        names = (self._maybe(*listing, "refs/heads") or "").splitlines()
        return min(names, key=lambda name: name not in ("main", "master", "develop"), default=None)

    def merge_base(self, one: str, other: str) -> str | None:
        return self._maybe("merge-base", "--end-of-options", one, other)

    def contains(self, sha: str, ancestor: str) -> bool:
        return self.merge_base(sha, ancestor) == ancestor

    def fork_points(self, heads: Collection[str], tip: str) -> dict[str, set[str]]:
        """For each head, the commits of `tip` that are parents of its own, or itself if merged."""
        given = "\n".join([*heads, f"^{tip}"]).encode()
        words = (
            "rev-list",
            "--parents",
            "--topo-order",
            "--reverse",
            "--ignore-missing",
            "--stdin",
        )
        points: dict[str, set[str]] = {}
        for line in self._run(words, {}, given).decode().splitlines():
            commit, *parents = line.split()
            points[commit] = {point for each in parents for point in points.get(each, [each])}
        return {head: points.get(head, {head}) for head in heads}

    def is_on_a_branch(self, sha: str) -> bool:
        return bool(self._maybe("for-each-ref", "--count=1", f"--contains={sha}", "refs/heads"))

    def blob(self, sha: str, path: str) -> str | None:
        """The identity of a file's content at a commit, if the file is there."""
        return self._maybe("rev-parse", "--verify", "--end-of-options", f"{sha}:{path}")

    def followed_blob(self, sha: str, path: str) -> str | None:
        """As `blob`, but for a symbolic link, that of the file that it leads to."""
        words = ("cat-file", "--batch-check=%(objectname)", "--follow-symlinks")
        found = self._run(words, {}, f"{sha}:{path}\n".encode()).decode(errors="replace").strip()
        return found if re.fullmatch(SHA, found) else None

    def identity(self, sha: str, path: str) -> str | None:
        """A hash that changes with a file's content: its blob, or its submodule's commit."""
        if found := self.followed_blob(sha, path) or self.blob(sha, path):
            return found
        for folder in list(PurePosixPath(path).parents)[:-1]:
            entry = (self._maybe("ls-tree", sha, "--", str(folder)) or "").split()
            if entry[:1] == [_SUBMODULE_MODE]:
                return entry[2]
        return None

    def digest_of(self, sha: str, paths: Collection[str]) -> str:
        """Equal for two commits in which these files are the same, or their submodules are.

        A path that ends in a slash is a folder, which need only list the same names.
        """
        wanted = {str(each) for path in paths for each in (path, *PurePosixPath(path).parents)}
        entries = self.git("ls-tree", "-rz", sha).split("\0")
        found = [entry for entry in entries if entry.partition("\t")[2] in wanted]
        if listed := {path for path in paths if path.endswith("/")}:
            names = self.git("ls-tree", "-rtz", "--name-only", sha).split("\0")
            found += [name for name in names if f"{PurePosixPath(name).parent}/" in listed]
        return digest(found)

    def files(self, sha: str) -> list[str]:
        return self.git("ls-tree", "-rz", "--name-only", sha).split("\0")[:-1]

    def ignores(self, path: str | Path) -> bool:
        return bool(self._maybe("check-ignore", "--", str(path)))

    def lfs_filter(self) -> str | None:
        """The command that turns pointers into files, if Git LFS is set up."""
        return self._maybe("config", "filter.lfs.process")

    def lfs_files(self, sha: str, folder: str) -> list[str]:
        search = ("grep", "-lzI", "--fixed-strings", LFS_POINTER.decode(), sha, "--", folder or ".")
        return [each.partition(":")[2] for each in (self._maybe(*search) or "").split("\0")[:-1]]

    def content(self, blob: str) -> bytes:
        return self._run(("cat-file", "-p", blob), {})

    def read(self, sha: str, path: str) -> bytes | None:
        return self.content(blob) if (blob := self.blob(sha, path)) else None

    def first_parents(self, sha: str, limit: int) -> list[LogEntry]:
        """A commit's first-parent history, newest first."""
        layout = "--format=%H%x00%P%x00%ct%x00%an%x00%s"
        log = self.git("log", "--first-parent", f"-n{limit}", layout, "--end-of-options", sha)
        entries = []
        for line in log.split("\n"):
            commit, parents, time, author, subject = line.split("\0", 4)
            committed_at = datetime.fromtimestamp(int(time), UTC)
            parent = parents.partition(" ")[0] or None
            entries.append(LogEntry(commit, parent, committed_at, author, subject))
        return entries

    def revisions_of(self, path: str, sha: str) -> list[str]:
        """The last first-parent commits that changed a file, newest first."""
        return self.git("rev-list", "--first-parent", "-n100", sha, "--", path).split()

    def commits_between(self, base: str, head: str) -> list[str]:
        return self.git("rev-list", "-n10000", "--end-of-options", f"{base}..{head}").split()

    def depth(self, sha: str) -> int:
        return int(self.git("rev-list", "--first-parent", "--count", "--end-of-options", sha))

    def changed_files(self, base: str, head: str) -> list[str]:
        """A submodule that has moved is listed with a slash after it."""
        options = ("--raw", "--no-renames", "--ignore-submodules=none", "-z")
        fields = self.git("diff", *options, base, head).split("\0")[:-1]
        return [
            path + "/" * (_SUBMODULE_MODE in modes.lstrip(":").split()[:2])
            for modes, path in zip(fields[::2], fields[1::2], strict=True)
        ]

    def changed_lines(self, base: str, head: str) -> dict[str, set[int]]:
        """For each file, the lines that head added or altered."""
        options = ("--unified=0", "--find-renames", "--no-prefix", "--output-indicator-new=>")
        diff = self.git("-c", "core.quotePath=false", "diff", "--no-color", *options, base, head)
        changed: dict[str, set[int]] = defaultdict(set)
        path = ""
        for line in diff.split("\n"):
            if line.startswith("+++ "):
                path = line[4:].rstrip("\t")
            elif hunk := re.match(r"@@ \S+ \+(\d+)(?:,(\d+))?", line):
                first, count = int(hunk[1]), int(hunk[2] or 1)
                changed[path].update(range(first, first + count))
        return {path: lines for path, lines in changed.items() if lines}

    def changed_lines_of_merge(self, target: str, head: str) -> dict[str, set[int]] | None:
        """Head's changed lines, numbered as in its merge with `target`. None if that conflicts."""
        if (base := self.merge_base(target, head)) is None:
            return None
        own = self.changed_lines(base, head)
        if own.keys().isdisjoint(self.changed_files(base, target)):
            return own
        tree = self._maybe("merge-tree", "--write-tree", target, head)
        return self.changed_lines(target, tree) if tree else None

    def check_out(self, sha: str, folder: Path, origin: str) -> None:
        """Make a clean checkout with its submodules, in place of whatever the folder held."""
        folders.remove(folder)
        # A clone would lack a Git LFS that is set up for this repository alone.
        lfs = [f"--config=filter.lfs.process={it}"] if (it := self.lfs_filter()) else []
        self.git("clone", "--quiet", "--shared", "--no-checkout", *lfs, ".", str(folder))
        checkout = Repository(folder)
        # Relative submodule URLs and LFS files are found through the real origin.
        checkout.git("remote", "set-url", "--", "origin", origin)
        checkout.git("checkout", "--quiet", "--detach", sha)
        if (folder / ".gitmodules").exists():
            checkout.git("submodule", "update", "--quiet", "--init", "--recursive")

    def _maybe(self, *words: str) -> str | None:
        try:
            return self.git(*words) or None
        except NoAnswerError:
            raise
        except GitError:
            return None

    def _run(self, words: tuple[str, ...], env: dict[str, str], given: bytes = b"") -> bytes:
        try:
            done = stalls.run(
                ["git", "-C", str(self.path), *words],
                env={**variables.inherited(), "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", **env},
                given=given,
                timeout=TIMEOUT,
                silence=SILENCE,
            )
        except stalls.StalledError as error:
            raise NoAnswerError(f"git {words[0]} {error}") from None
        except OSError as error:
            raise NoAnswerError(f"git could not be run: {error}") from None
        except ValueError as error:
            raise GitError(f"git {words[0]}: {error}") from None
        if done.returncode < 0:
            raise NoAnswerError(f"git {words[0]} was ended by signal {-done.returncode}")
        if done.returncode:
            lines = done.stderr.decode(errors="replace").splitlines() or ["failed"]
            cause = next((line for line in lines if line.startswith("fatal: ")), lines[0])
            cause = re.sub(r"://[^/\s]+@", "://", cause.removeprefix("fatal: "))
            raise GitError(f"git {words[0]}: {cause}")
        return done.stdout


@dataclass(frozen=True)
class _Remembering(Repository):
    answers: dict[object, bytes | GitError] = field(default_factory=dict, compare=False)

    def _run(self, words: tuple[str, ...], env: dict[str, str], given: bytes = b"") -> bytes:
        if any("refs/" in word for word in words):  # Another process may fetch meanwhile.
            return super()._run(words, env, given)
        if (words, given) not in self.answers:
            try:
                self.answers[words, given] = super()._run(words, env, given)
            except NoAnswerError:
                raise
            except GitError as error:
                self.answers[words, given] = error
        if isinstance(answer := self.answers[words, given], GitError):
            raise answer
        return answer
