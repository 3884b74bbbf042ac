"""Finds the commit, pull request and base that a CI job is testing.

For a pull request a CI may build a merge commit of its own making. Its results belong to the pull
request's head, and their base is the commit that the head was merged with.
"""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ulpgate.client.checkout import Checkout
from ulpgate.errors import InputError

Variables = Mapping[str, str]

_BRANCH_EVENTS = ("push", "schedule", "workflow_dispatch", "merge_group")
"""GitHub's events that are about the branch that they name. Others just name the default one."""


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
    """Whether what ran is the commit merged with `base`."""
    committed: int | None = None
    """When the commit was made, in seconds since 1970."""
    job: str = ""
    """Differs each time that the CI runs the job."""
    train: str = ""
    """The commit of the merge train that this job is part of."""
    unverified: str = ""
    """Why the job's results may be of other code than `commit`, if they may."""


def checkout_of(variables: Variables) -> Checkout:
    system = _system(variables)
    return Checkout.of_job(variables.get(system.workspace, "")) if system else Checkout()


def find(variables: Variables, commit: str | None = None, pr: int | None = None) -> Build:
    """Describe the build from the CI and the checkout. Both are ignored if `commit` differs."""
    system, checkout = _system(variables), checkout_of(variables)
    if system:
        build = system.read(variables, checkout)
    else:
        build = Build(checkout.head(), branch=checkout.branch())
    if commit:
        commit = checkout.resolve(commit, "--commit")
        if commit != build.commit:
            build = Build(commit, job=build.job)
        build = replace(build, unverified="")
    if not build.commit:
        why = checkout.problem()
        raise InputError(f"no CI or git checkout says which commit this is ({why}); give --commit")
    if pr:
        build = replace(build, pr=pr, branch="")
    base = "" if build.base == build.commit else build.base  # The target has it already.
    return replace(
        build,
        base=base,
        merged=bool(base) and (build.merged or base == checkout.merged_with(build.commit)),
        parent=next(iter(checkout.parents(build.commit)), ""),
        committed=checkout.committed(build.commit),
    )


def _github(variables: Variables, checkout: Checkout) -> Build:
    name, sha = variables.get("GITHUB_EVENT_NAME", "push"), variables.get("GITHUB_SHA", "")
    match _event(variables.get("GITHUB_EVENT_PATH", "")):
        case {"pull_request": {"number": int(pr), "head": {"sha": head}, "base": {"sha": tip}}}:
            # Gitea tests the head alone, and GitHub its merge with the target branch.
            is_merge = variables.get("GITHUB_REF", "").endswith("/merge")
            build = _github_pull(checkout, pr, head, tip, is_merge)
        case {"merge_group": {"head_sha": head, "base_sha": base}}:
            build = Build(head, base=base)
        case {"workflow_run": {"head_sha": str()} as run}:
            build = _earlier_run(checkout, run)
        case _:
            ref = variables.get("GITHUB_REF", "")
            branch = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else ""
            commit = checkout.head() or sha
            build = _on_branch(checkout, name, commit, branch if commit == sha else "")

    # These two check out a branch of the project, unless the workflow says otherwise.
    is_head = (checkout.head() or sha) == build.commit or checkout.merged_with(build.commit)
    if name in ("pull_request_target", "workflow_run") and not is_head:
        why = f"under {name} the checkout is not {build.commit[:12]}, which the event is about"
        build = replace(build, unverified=why)
    job = "-".join(variables.get(f"GITHUB_{key}", "") for key in ("RUN_ID", "RUN_ATTEMPT", "JOB"))
    return replace(build, job=job)


def _github_pull(checkout: Checkout, pr: int, head: str, tip: str, is_merge: bool) -> Build:
    """`is_merge` is what the event tests by default. A checkout of the head overrules it."""
    if is_merge and checkout.head() != head:
        return Build(head, pr=pr, base=checkout.merged_with(head) or tip, merged=True)
    return Build(head, pr=pr, base=checkout.base_of(head, tip) or tip)


def _earlier_run(checkout: Checkout, run: Any) -> Build:
    """What the run that set off a `workflow_run` was testing. GitHub's variables name main."""
    head, event = run["head_sha"], run.get("event", "")
    if not event.startswith("pull_request"):
        return _on_branch(checkout, event, head, run.get("head_branch") or "")
    # The list is empty for a fork. It may also hold other pull requests from a branch of that name.
    match [each for each in run.get("pull_requests") or () if each["head"]["sha"] == head]:
        case [{"number": int(pr), "base": {"sha": tip}}]:
            return _github_pull(checkout, pr, head, tip, event != "pull_request_target")
    return Build(head)


def _on_branch(checkout: Checkout, event: str, commit: str, branch: str) -> Build:
    """An event such as a comment names the default branch, though it may test a pull request."""
    build = Build(commit, branch=branch)
    if branch and event not in _BRANCH_EVENTS and (problem := checkout.problem()):
        return replace(build, unverified=f"under {event} only git can tell what ran ({problem})")
    return build


def _gitlab(variables: Variables, checkout: Checkout) -> Build:
    commit, job = variables.get("CI_COMMIT_SHA", ""), variables.get("CI_JOB_ID", "")
    if pr := _number(variables.get("CI_EXTERNAL_PULL_REQUEST_IID")):  # The code is on GitHub.
        target = variables.get("CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_SHA", "")
        return Build(commit, pr=pr, base=checkout.base_of(commit, target) or target, job=job)
    if not (pr := _number(variables.get("CI_MERGE_REQUEST_IID"))):
        return Build(commit, branch=variables.get("CI_COMMIT_BRANCH", ""), job=job)
    # Only a pipeline on merged results sets these two.
    head = variables.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")
    tip = variables.get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
    base = tip or variables.get("CI_MERGE_REQUEST_DIFF_BASE_SHA", "")
    train = commit if variables.get("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train" else ""
    return Build(head or commit, pr=pr, base=base, merged=bool(tip), job=job, train=train)


def _jenkins(variables: Variables, checkout: Checkout) -> Build:
    commit = checkout.head() or variables.get("GIT_COMMIT", "")
    job = variables.get("BUILD_TAG", "")
    if not (pr := _number(variables.get("CHANGE_ID") or variables.get("ghprbPullId"))):
        branch = variables.get("BRANCH_NAME") or variables.get("GIT_BRANCH", "")
        branch = re.sub(r"^(?:refs/heads/|(?:refs/remotes/)?origin/)", "", branch)
        return Build(commit, branch="" if variables.get("TAG_NAME") else branch, job=job)

    named = variables.get("ghprbActualCommit")
    head = named or _jenkins_head(checkout, commit, variables.get("BRANCH_NAME", ""))
    target = variables.get("CHANGE_TARGET") or variables.get("ghprbTargetBranch", "")
    tips = (checkout.commit(f"refs/remotes/{remote}/{target}") for remote in ("origin", "upstream"))
    build = Build(head, pr=pr, base=checkout.base_of(head, next(filter(None, tips), "")), job=job)
    if not named and (problem := checkout.problem()):
        return replace(build, unverified=f"only git can tell a head from its merge ({problem})")
    return build


def _jenkins_head(checkout: Checkout, commit: str, branch: str) -> str:
    """The pull request's head. A multibranch job may have merged the target branch into it."""
    parents = checkout.parents(commit)
    fetched = checkout.commit(f"refs/remotes/origin/{branch}")
    if len(parents) != 2 or fetched == commit:
        return commit
    if fetched in parents:
        return fetched
    is_jenkins_merge = checkout.subject(commit) == f"Merge commit '{parents[1]}' into HEAD"
    return parents[0] if is_jenkins_merge else commit


@dataclass(frozen=True)
class _System:
    marker: str
    """A variable that only this CI sets."""
    workspace: str
    """The variable that holds the job's folder."""
    read: Callable[[Variables, Checkout], Build]


_SYSTEMS = (
    _System("GITHUB_ACTIONS", "GITHUB_WORKSPACE", _github),  # Gitea Actions sets these too.
    _System("GITLAB_CI", "CI_PROJECT_DIR", _gitlab),
    _System("JENKINS_URL", "WORKSPACE", _jenkins),
)


def _system(variables: Variables) -> _System | None:
    return next((each for each in _SYSTEMS if variables.get(each.marker)), None)


def _event(path: str) -> Any:
    try:
        return json.loads(Path(path).read_bytes()) if path else {}
    except (OSError, ValueError) as error:
        raise InputError(f"GITHUB_EVENT_PATH: {path} cannot be read: {error}") from None


def _number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() else None
