"""Set-ups and builds are reused, but never when they could be stale."""

import shutil

import pytest

from ulpgate.config.sections import Environment
from ulpgate.planning.git import GitError, Repository
from ulpgate.planning.plans import Revision
from workers.job.builds import Builder, BuildError


@pytest.fixture
def build(repo, tmp_path):
    builder = Builder(Repository(repo.path), str(repo.path), lambda _: None)
    journal = tmp_path / "journal"

    def run(sha, setup="true", build="true", key=("needs",)):
        environment = Environment(
            setup=f"echo setup >> {journal}; {setup}",
            build=f"echo build >> {journal}; {build}",
            key=key,
        )
        return builder.build(Revision(sha=sha, environment=environment))

    run.journal = lambda: journal.read_text().split()
    return run


def test_a_set_up_is_shared_while_its_key_is_unchanged_and_a_commit_is_built_once(repo, build):
    first, same, other = (repo.commit(each) for each in ({"needs": "1"}, {"a": ""}, {"needs": "2"}))
    for sha in (first, first, same, other):
        build(sha)
    assert build.journal() == ["setup", "build", "build", "setup", "build"]


INSTALL = "cp code $ULPGATE_ENV/code"
RECORD = "d=$ULPGATE_ENV/lib/python3/site-packages; mkdir -p $d; pwd > $d/a.pth"


@pytest.mark.parametrize(
    "commands",
    [
        {"build": INSTALL},
        {"setup": INSTALL, "key": ()},
        {"setup": f"{INSTALL}; {RECORD}"},
        {"setup": INSTALL},
    ],
)
def test_code_installed_into_the_environment_is_each_commits_own(repo, build, commands):
    base, head = repo.commit({"needs": "", "code": "base"}), repo.commit({"code": "head"})
    built = [build(sha, **commands) for sha in (head, base, head)]
    assert [(each.env_folder / "code").read_text() for each in built] == ["head", "base", "head"]


def test_where_reads_leave_no_trace_no_set_up_is_shared(repo, build, monkeypatch):
    monkeypatch.setattr("workers.host.reads._notes_reads", lambda _: False)
    for files in ({"needs": "", "code": "base"}, {"code": "head"}):
        build(repo.commit(files))
    assert build.journal() == ["setup", "build"] * 2


def test_a_git_that_is_killed_has_not_said_that_a_file_is_absent(repo, tmp_path, monkeypatch):
    sha = repo.commit({"weights": "version https://git-lfs"})
    (tmp_path / "git").write_text("#!/bin/sh\nkill -9 $$")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(GitError, match="signal 9"):
        Repository(repo.path).lfs_files(sha, "")


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_git_lfs_counts_once_it_is_set_up_even_for_one_repository(repo, build, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    repo.git("lfs", "install", "--local", "--skip-repo")
    sha = repo.commit({".gitattributes": "*.bin filter=lfs", "w.bin": "weights"})
    repo.git("lfs", "uninstall", "--local", "--skip-repo")
    assert (build(sha).root / "w.bin").read_text().startswith("version https://git-lfs")
    repo.git("lfs", "install", "--local", "--skip-repo")
    assert (build(sha).root / "w.bin").read_text() == "weights"


def test_a_failed_build_leaves_nothing_for_the_next_try(repo, build):
    sha = repo.commit({"needs": ""})
    for _ in range(2):
        with pytest.raises(BuildError) as caught:
            build(sha, build="test ! -e half; touch half; echo stopped halfway; exit 3")
        assert (caught.value.finished.exit_code, caught.value.finished.log) == (
            3,
            "stopped halfway\n",
        )


def test_code_under_test_sees_no_secret(repo, build, monkeypatch):
    secrets = ("ULPGATE_RUNNER_TOKEN", "REDIS_URL", "HF_TOKEN", "PIP_PASSWORD")
    for name in secrets:
        monkeypatch.setenv(name, "hush")
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:hush@index.example")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    seen = build(repo.commit({"needs": ""})).shell("env", 60).log
    assert "hush" not in seen
    assert "CUDA_VISIBLE_DEVICES=1" in seen


def test_a_new_file_in_a_folder_that_the_set_up_lists_needs_a_new_set_up(repo, build):
    commits = ({"needs": "", "patches/1": "a"}, {"src/b": ""}, {"src/c": ""}, {"patches/2": "b"})
    built = [build(repo.commit(each), "cat patches/* > $ULPGATE_ENV/code") for each in commits]
    assert [(each.env_folder / "code").read_text() for each in built] == ["a", "a", "a", "ab"]
    assert built[1].env_folder == built[2].env_folder


def test_an_editable_install_is_found_in_a_nested_environment(repo, build):
    setup = RECORD.replace("/lib/", "/venv/lib/")
    base, head = repo.commit({"needs": "", "code": "base"}), repo.commit({"code": "head"})
    assert build(base, setup).env_folder != build(head, setup).env_folder
