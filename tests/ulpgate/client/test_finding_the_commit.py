import json
import os
from pathlib import Path

import pytest

from ulpgate.client import ci
from ulpgate.errors import InputError


def github(history, name="pull_request"):
    pull = {"number": 7, "head": {"sha": history.head}, "base": {"sha": history.tip}}
    Path("event.json").write_text(json.dumps({"pull_request": pull}))
    return {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": "event.json"}


def gitlab(history, merged):
    variables = {
        "GITLAB_CI": "true",
        "CI_COMMIT_SHA": history.git("rev-parse", "HEAD"),
        "CI_MERGE_REQUEST_IID": "7",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": history.fork,
    }
    return variables | {
        "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": history.head if merged else "",
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": history.tip if merged else "",
    }


JENKINS = {"JENKINS_URL": "x", "CHANGE_ID": "7", "CHANGE_TARGET": "main", "BRANCH_NAME": "PR-7"}


def test_a_checkout_of_the_head_is_compared_with_the_merge_base(history):
    for variables in (github(history), gitlab(history, merged=False), JENKINS):
        build = ci.find(variables)
        assert (build.commit, build.pr, build.base) == (history.head, 7, history.fork)
        assert (build.parent, build.branch, build.merged) == (history.fork, "", False)


def test_a_merge_commit_counts_as_the_head_and_is_compared_with_what_it_merged(history):
    history.merge(history.tip, history.head)
    builds = [ci.find(github(history)), ci.find(gitlab(history, merged=True))]
    history.merge(history.head, history.tip, message=f"Merge commit '{history.tip}' into HEAD")
    builds.append(ci.find(JENKINS))
    assert {(build.commit, build.base) for build in builds} == {(history.head, history.tip)}
    assert all(build.merged for build in builds)


def test_an_authors_own_merge_is_the_head(history):
    history.merge(history.head, history.tip, message="Merge main")
    assert ci.find(JENKINS).commit == history.git("rev-parse", "HEAD")


def test_a_shallow_clone_still_shows_the_merge(history, monkeypatch):
    history.merge(history.tip, history.head)
    history.git("clone", "--depth=1", Path.cwd().as_uri(), "shallow")
    monkeypatch.chdir("shallow")
    history.tip, merged_with = history.fork, history.tip  # The event's base can be out of date.
    assert ci.find(github(history)).base == merged_with


def test_a_checkout_of_the_target_branch_is_not_the_pull_request(history):
    assert not ci.find(github(history, "pull_request_target")).unverified
    history.git("update-ref", "HEAD", history.tip)
    assert ci.find(github(history, "pull_request_target")).unverified


def test_a_checkout_that_another_user_owns_is_read_in_the_workspace(history, monkeypatch):
    history.merge(history.tip, history.head)
    workspace = {"GITHUB_WORKSPACE": str(Path.cwd())}
    Path("build").mkdir()
    monkeypatch.chdir("build")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")  # git's own switch for this.
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    build = ci.find(github(history) | workspace)
    assert (build.base, build.merged, build.parent) == (history.tip, True, history.fork)
    with pytest.raises(InputError, match="dubious ownership"):
        ci.find({})


def test_without_git_only_what_the_ci_itself_says_is_believed(history, monkeypatch):
    on_main = {"GITHUB_SHA": history.tip, "GITHUB_REF": "refs/heads/main"}
    merged_results = gitlab(history, merged=True)
    monkeypatch.setenv("PATH", "")
    for variables in (github(history) | {"GITHUB_REF": "refs/pull/7/merge"}, merged_results):
        build = ci.find(variables)
        assert (build.commit, build.base, build.merged) == (history.head, history.tip, True)
    assert ci.find(github(history, "pull_request_target") | on_main).unverified
    assert "git is not installed" in ci.find(JENKINS | {"GIT_COMMIT": "a" * 40}).unverified
    for name, is_refused in (("push", False), ("issue_comment", True)):
        build = ci.find({"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": name} | on_main)
        assert bool(build.unverified) == is_refused


def test_gitlab_may_test_a_pull_request_of_github(history):
    variables = {"GITLAB_CI": "true", "CI_COMMIT_SHA": history.head, "CI_COMMIT_BRANCH": "main"}
    variables["CI_EXTERNAL_PULL_REQUEST_IID"] = "7"
    build = ci.find(variables | {"CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_SHA": history.tip})
    assert (build.pr, build.base, build.branch) == (7, history.fork, "")


def test_a_push_names_its_branch(history):
    for variables in (
        {"GITHUB_ACTIONS": "true", "GITHUB_SHA": history.head, "GITHUB_REF": "refs/heads/rel/1"},
        {"GITLAB_CI": "true", "CI_COMMIT_SHA": history.head, "CI_COMMIT_BRANCH": "rel/1"},
        {"JENKINS_URL": "x", "GIT_BRANCH": "origin/rel/1"},
    ):
        build = ci.find(variables)
        assert (build.commit, build.branch, build.pr) == (history.head, "rel/1", None)


def test_another_commit_does_not_inherit_the_pull_request(history):
    build = ci.find(github(history), commit="origin/main")
    assert (build.commit, build.pr, build.base) == (history.tip, None, "")


def test_with_no_checkout_the_commit_must_be_given():
    assert ci.find({}, commit="A" * 40).commit == "a" * 40
    with pytest.raises(InputError, match="give --commit"):
        ci.find({})
