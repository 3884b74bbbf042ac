"""Head's suites run head's code: nothing stale, and nothing that base has put in its place."""

import pytest

from tests.support.payloads import junit
from tests.support.scenes import WRONG, run_here, ulpgate
from ulpgate.config.sections import Environment
from ulpgate.planning import shared_installs

VENV = "python3 -m venv $ULPGATE_ENV && "


@pytest.mark.parametrize(
    ("script", "is_shared"),
    [
        ("pip install -r requirements.txt -e .", True),
        ("python -m pip install '.[test]'", True),
        ("pip3 install --no-deps dist/*.whl", True),
        ("python3 -m venv /opt/venv; /opt/venv/bin/pip install .", True),
        ("python setup.py develop", True),
        ("cmake -B build && make -C build -j2 install", True),
        ("docker build -t runtime .", True),
        ("pip install -r changed.txt", True),
        ("cmake -B build -DCMAKE_PREFIX_PATH=/opt/rocm && cmake --install build", True),
        (VENV + "cmake --install build --prefix /opt/runtime", True),
        ("pip install -r requirements.txt ninja https://wheels.example/a.whl", False),
        ('virtualenv "$PWD/env" && env/bin/pip install -e .', False),
        ("python3 -m venv ./.venv && .venv/bin/pip install -e .", False),
        ("make install-deps && docker build -t toolchain ci/docker", False),
        ("make install  # private", False),
        (VENV + "pip install -r changed.txt -e .", False),
        ("python3 -m venv .venv && .venv/bin/pip install .", False),
        ("cmake -B build -DCMAKE_INSTALL_PREFIX=out && cmake --install build", False),
        ("docker build -t runtime:$ULPGATE_COMMIT .", False),
        ("apt-get install -y make && make", False),
    ],
)
@pytest.mark.parametrize("step", ["setup", "build"])
def test_an_install_that_all_commits_share_is_seen(step, script, is_shared):
    found = list(shared_installs.problems(Environment(**{step: script}), ["changed.txt"]))
    assert bool(found) == is_shared


def test_an_install_that_base_overwrites_holds_the_change(repo, tmp_path):
    suite = f'\nsuites.unit.command = "cat {tmp_path}/installed"'
    makefile = f"install:\n\tcp report {tmp_path}/installed"
    policy = 'environment.build = "make install"' + suite
    repo.commit({"ulpgate.toml": policy, "Makefile": makefile, "report": junit(a=None)})
    (repo.path / "report").write_bytes(junit(a=WRONG))
    verdict = run_here(repo)
    assert (verdict["state"], "one place" in verdict["reason"]) == ("undecided", True)


def test_a_check_that_rewrites_a_tracked_file_fails_every_time(repo):
    command = "cp generated old; cp source generated; cmp generated old"
    policy = f'suites.lint = {{ command = "{command}", format = "log" }}'
    repo.commit({"ulpgate.toml": policy, "source": "1", "generated": "1"})
    (repo.path / "source").write_text("2")
    assert [run_here(repo)["state"] for _ in range(2)] == ["blocked", "blocked"]


@pytest.mark.parametrize("hiding", ["| cat", "|| true", "&& true"])
def test_a_program_that_dies_behind_a_hidden_exit_code_has_not_been_removed(repo, hiding):
    command = f"mkdir -p out; cp b out/b.xml {hiding}; cp a out/a.xml"
    policy = f'suites.unit = {{ command = "{command}", results = "out/*.xml" }}'
    repo.commit({"ulpgate.toml": policy, "a": junit(one=None), "b": junit(two=None)})
    (repo.path / "b").unlink()
    assert run_here(repo)["state"] == "undecided"


def test_braces_in_a_path_filter_are_expanded(repo):
    policy = 'suites.unit = { command = "cat r.log", paths = ["**/*.{c,{log,txt}}"] }'
    repo.commit({"ulpgate.toml": policy, "r.log": junit(a=None)})
    (repo.path / "r.log").write_bytes(junit(a=WRONG))
    assert run_here(repo)["kinds"] == {"unit/a": "broken"}


def test_a_shallow_clone_with_no_merge_base_is_refused(repo, tmp_path):
    repo.commit({"ulpgate.toml": 'suites.unit.command = "cat report"', "report": junit(a=None)})
    repo.commit({"report": junit(a=WRONG)}, "change")
    clone = tmp_path / "clone"
    repo.git("clone", "--depth=1", "--no-single-branch", f"file://{repo.path}", str(clone))
    repo.path = clone
    repo.git("switch", "change")
    done = ulpgate(repo, "run", "--base", "origin/main")
    assert (done.returncode, "--unshallow" in done.stderr) == (2, True)


def test_a_command_that_installs_the_checkout_gets_each_commits_own_environment(repo):
    policy = """environment = { setup = "true", key = ["needs"] }
        [suites.unit]
        command = "cp -n report $ULPGATE_ENV; cat $ULPGATE_ENV/report  # pip install a.whl\""""
    repo.commit({"ulpgate.toml": policy, "needs": "", "report": junit(a=None)})
    (repo.path / "report").write_bytes(junit(a=WRONG))
    assert run_here(repo)["kinds"] == {"unit/a": "broken"}
