"""Finds the commit, pull request and base that a CI job is testing.

For a pull request a CI may build a merge commit of its own making. Its results belong to the pull
request's head, and their base is the commit that the head was merged with.
"""

import json
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ulpgate.errors import InputError

_SHA = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class Build:
    """Whatever is not known is empty."""

    commit: str = ""
    parent: str = ""
    branch: str = ""
    """Empty for a pull request, since a fork's `main` is not the project's."""
    pr: int | None = None
    base: str = ""
    merged: bool = False
    """Whether the checkout is the commit merged with `base`."""
    committed: int | None = None
    """When the commit was made, in seconds since 1970."""
    job: str = ""
    """Differs each time that the CI runs the job."""
    tests_other_code: bool = False
    """Whether the checkout is known to be without the pull request's changes."""


def find(variables: Mapping[str, str], commit: str | None = None, pr: int | None = None) -> Build:
    """Describe the build from the CI and the checkout. Both are ignored if `commit` differs."""
    system = next((read for mark, read in _SYSTEMS.items() if variables.get(mark)), _checkout)
    build = system(variables)
    if commit:
        commit = resolve(commit, "--commit")
        if commit != build.commit:
            build = Build(commit, job=build.job)
        build = replace(build, tests_other_code=False)
    if not build.commit:
        raise InputError("no CI or git checkout says which commit this is; give --commit")
    if pr:
        build = replace(build, pr=pr, branch="")
    base = "" if build.base == build.commit else build.base  # The target has it already.
    merged = bool(base) and (build.merged or base == _merged_with(build.commit))
    parent = next(iter(_parents(build.commit)), "")
    committed = _number(_git("log", "-1", "--format=%ct", "--end-of-options", build.commit))
    return replace(build, base=base, merged=merged, parent=parent, committed=committed)


def resolve(revision: str, flag: str) -> str:
    if sha := _commit(revision):
        return sha
    if not _SHA.fullmatch(revision.lower()):
        raise InputError(f"{flag}: {revision!r} is not a full SHA, or a ref in this checkout")
    return revision.lower()


def _github(variables: Mapping[str, str]) -> Build:
    event = _event(variables.get("GITHUB_EVENT_PATH", ""))
    job = "-".join(variables.get(f"GITHUB_{key}", "") for key in ("RUN_ID", "RUN_ATTEMPT", "JOB"))
    match event:
        case {"pull_request": {"number": int(pr), "head": {"sha": head}, "base": {"sha": tip}}}:
            # This event checks out the target branch unless the workflow says otherwise.
            is_target = variables.get("GITHUB_EVENT_NAME") == "pull_request_target"
            other = is_target and _commit("HEAD") not in ("", head) and not _merged_with(head)
            return Build(head, pr=pr, base=_base(head, tip) or tip, job=job, tests_other_code=other)
        case {"merge_group": {"head_sha": head, "base_sha": base}}:
            return Build(head, base=base, job=job)
    commit = _commit("HEAD") or variables.get("GITHUB_SHA", "")
    ref = variables.get("GITHUB_REF", "")
    if commit != variables.get("GITHUB_SHA"):  # The workflow checked out something else.
        return Build(commit, job=job)
    branch = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else ""
    return Build(commit, branch=branch, job=job)


def _gitlab(variables: Mapping[str, str]) -> Build:
    commit, job = variables.get("CI_COMMIT_SHA", ""), variables.get("CI_JOB_ID", "")
    if not (pr := _number(variables.get("CI_MERGE_REQUEST_IID"))):
        return Build(commit, branch=variables.get("CI_COMMIT_BRANCH", ""), job=job)
    # Only a pipeline on merged results sets these two.
    head = variables.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")
    tip = variables.get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
    base = tip or variables.get("CI_MERGE_REQUEST_DIFF_BASE_SHA", "")
    return Build(head or commit, pr=pr, base=base, merged=bool(tip), job=job)


def _jenkins(variables: Mapping[str, str]) -> Build:
    commit = _commit("HEAD") or variables.get("GIT_COMMIT", "")
    job = variables.get("BUILD_TAG", "")
    if not (pr := _number(variables.get("CHANGE_ID") or variables.get("ghprbPullId"))):
        branch = variables.get("BRANCH_NAME") or variables.get("GIT_BRANCH", "")
        branch = re.sub(r"^(?:refs/heads/|(?:refs/remotes/)?origin/)", "", branch)
        return Build(commit, branch="" if variables.get("TAG_NAME") else branch, job=job)

    head = variables.get("ghprbActualCommit") or _jenkins_head(commit, variables)
    target = variables.get("CHANGE_TARGET") or variables.get("ghprbTargetBranch", "")
    tip = _commit(f"refs/remotes/origin/{target}") or _commit(f"refs/remotes/upstream/{target}")
    return Build(head, pr=pr, base=_base(head, tip), job=job)


def _jenkins_head(commit: str, variables: Mapping[str, str]) -> str:
    """The pull request's head. A multibranch job may have merged the target branch into it."""
    parents = _parents(commit)
    fetched = _commit(f"refs/remotes/origin/{variables.get('BRANCH_NAME', '')}")
    if len(parents) != 2 or fetched == commit:
        return commit
    if fetched in parents:
        return fetched
    subject = _git("log", "-1", "--format=%s", commit)
    return parents[0] if subject == f"Merge commit '{parents[1]}' into HEAD" else commit


def _checkout(_: Mapping[str, str]) -> Build:
    return Build(_commit("HEAD"), branch=_git("branch", "--show-current"))


# Gitea Actions sets GitHub's variables.
_SYSTEMS = {"GITHUB_ACTIONS": _github, "GITLAB_CI": _gitlab, "JENKINS_URL": _jenkins}


def _base(head: str, tip: str) -> str:
    return _merged_with(head) or (tip and _git("merge-base", "--end-of-options", head, tip))


def _merged_with(head: str) -> str:
    parents = _parents("HEAD")
    if len(parents) == 2 and head in parents:
        return parents[1 - parents.index(head)]
    return ""


def _parents(commit: str) -> list[str]:
    """Read from the commit object, which names its parents even in a shallow clone."""
    header = _git("cat-file", "--end-of-options", "commit", commit).partition("\n\n")[0]
    return re.findall(r"^parent (\w+)$", header, re.MULTILINE)


def _commit(revision: str) -> str:
    return _git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")


def _git(*arguments: str) -> str:
    """Git's answer, or nothing where there is no git, no checkout or no such commit."""
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace").strip()


def _event(path: str) -> Any:
    try:
        return json.loads(Path(path).read_bytes()) if path else {}
    except (OSError, ValueError) as error:
        raise InputError(f"GITHUB_EVENT_PATH: {path} cannot be read: {error}") from None


def _number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() else None
