"""Makes the sample repository from the files and the story that ulpgate ships."""

import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from ulpgate.config.sections import FILE_NAME
from ulpgate.paths import FIXTURES
from ulpgate.planning.git import Repository

SAMPLE = FIXTURES / "sample"
# The user's own git settings, such as signing and hooks, are not for this repository.
_GIT = {
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "ulpgate demo",
    "GIT_AUTHOR_EMAIL": "demo@example.invalid",
    "GIT_COMMITTER_NAME": "ulpgate demo",
    "GIT_COMMITTER_EMAIL": "demo@example.invalid",
}


class Edit(BaseModel):
    subject: str
    add: list[str] = []
    replace: list[tuple[str, str, str]] = []
    append: list[tuple[str, str]] = []
    run: str = ""
    """A script of the sample that is run after the edits, and whose files are committed too."""
    pushed: bool = False
    downloads: bool = False


class Story(BaseModel):
    cheap_suites: list[str]
    main: list[Edit]
    branches: dict[str, Edit]


@dataclass(frozen=True)
class SampleBranch:
    name: str
    head: str
    title: str


@dataclass(frozen=True)
class Sample:
    pushes: list[str]
    """The commits of main that a push ended at, oldest first."""
    branches: list[SampleBranch]
    first_commit: str
    cheap_suites: list[str]


def make(folder: Path, small: bool) -> Sample:
    """A repository that is already there is left as it is."""
    story = Story.model_validate(tomllib.loads((SAMPLE / "story.toml").read_text()))
    branches = {
        name: edit for name, edit in story.branches.items() if not (small and edit.downloads)
    }
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        _write(Repository(draft), story.main, branches, small)
        draft.rename(folder)

    repository = Repository(folder)
    pushed = {edit.subject for edit in story.main if edit.pushed}
    commits = repository.first_parents("main", 1000)[::-1]
    return Sample(
        pushes=[entry.sha for entry in commits if entry.subject in pushed],
        branches=[
            SampleBranch(name, head, edit.subject)
            for name, edit in branches.items()
            if (head := repository.tip(name))
        ],
        first_commit=commits[0].sha,
        cheap_suites=story.cheap_suites,
    )


def _write(
    repository: Repository, main: list[Edit], branches: dict[str, Edit], small: bool
) -> None:
    repository.git("init", "--quiet", "--initial-branch=main", env=_GIT)
    for edit in main:
        _commit(repository, edit, small)
    for name, edit in branches.items():
        repository.git("switch", "--quiet", "--create", name, "main", env=_GIT)
        _commit(repository, edit, small)
    repository.git("switch", "--quiet", "main", env=_GIT)


def _commit(repository: Repository, edit: Edit, small: bool) -> None:
    root = repository.path
    for name in edit.add:
        source = SAMPLE / "small.toml" if small and name == FILE_NAME else SAMPLE / "files" / name
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, root / name)
    for name, old, new in edit.replace:
        (root / name).write_text((root / name).read_text().replace(old, new, 1))
    for name, text in edit.append:
        (root / name).write_text((root / name).read_text() + text)
    if edit.run:
        subprocess.run([sys.executable, edit.run], cwd=root, check=True)
    repository.git("add", "--all", env=_GIT)
    repository.git("commit", "--quiet", "--message", edit.subject, env=_GIT)
