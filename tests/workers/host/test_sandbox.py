"""What code under test can and cannot reach on a runner with `--sandbox`."""

import contextlib
import errno
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import onnx
import psutil
import pytest

from tests.support import graphs, quantised
from ulpgate import paths
from ulpgate.config.sections import (
    AccuracySuite,
    CommandSuite,
    Environment,
    PerformanceSuite,
    QualitySuite,
    Target,
)
from ulpgate.errors import InputError, UlpgateError
from ulpgate.planning.git import Repository
from ulpgate.planning.plans import Revision
from ulpgate.service.protocol import JobSpec
from workers.checks.assignment import Assignment
from workers.graph.arrays import save_arrays
from workers.host.sandbox import landlock, rules, self_test
from workers.host.sandbox.rules import Sandbox
from workers.host.workspace import Workspace
from workers.job.builds import Builder
from workers.job.execution import Execution
from workers.runtime.inference import Runtime
from workers.runtime.probe_client import ProbeClient, ProbeError

pytestmark = pytest.mark.skipif(bool(why := self_test._kernel_fault()), reason=why)


@pytest.fixture(autouse=True)
def sandbox(monkeypatch, tmp_path):
    monkeypatch.setenv("ULPGATE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("ULPGATE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(Sandbox, "current", Sandbox())


def dummy(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("hush")
    return path


@pytest.fixture
def token():
    return dummy(paths.local_runner())


@pytest.fixture
def build(repo):
    def run(sha, merged=False, **environment):
        mirror = Repository.mirror(str(repo.path), paths.cache() / "mirrors/one.git")
        builder = Builder(mirror, str(repo.path), lambda _: None, [sha] * merged)
        return builder.build(Revision(sha=sha, environment=Environment(**environment)))

    return run


def job(repo, settings, files, environment=None, target=None):
    """Head's results, for a change that writes these files."""
    base, head = repo.git("rev-parse", "main"), repo.commit(files, "change")
    spec = JobSpec(
        repository=str(repo.path),
        suite="suite",
        settings=settings,
        target=target or graphs.target(),
        head=Revision(sha=head, environment=environment or Environment()),
        base=Revision(sha=base, environment=Environment()),
        policy_sha=base,
        run_base=True,
        is_base_merged=True,
    )
    chunks = Execution(spec, Repository(repo.path), lambda _: None).test()
    return [result for chunk in chunks if chunk.side == "head" for result in chunk.results]


@pytest.mark.parametrize("is_confined", [True, False])
@pytest.mark.parametrize("step", ["setup", "build", "test"])
def test_a_script_cannot_read_the_token_or_change_a_reference(repo, token, step, is_confined):
    Sandbox.current = Sandbox() if is_confined else None
    reference = dummy(paths.cache() / "references/dummy.npz")
    script = f"(cat {token} || true; echo changed > {reference} || true) > seen 2>&1"
    environment = Environment() if step == "test" else Environment(**{step: "sh try.sh"})
    command = "sh try.sh; " * (step == "test") + "cat seen; exit 1"
    repo.commit({"a": ""})
    (result,) = job(repo, CommandSuite(command=command), {"try.sh": script}, environment)
    assert result.log.count("Permission denied") == 2 * is_confined
    assert ("hush" not in result.log, reference.read_text() == "hush") == (is_confined,) * 2


def test_head_reaches_nothing_of_base_the_runner_or_another_job(repo, build, tmp_path):
    base, head = (build(repo.commit({"code": side})) for side in ("base", "head"))
    another = dummy(tmp_path / "another job/inputs.npz")
    for script in (
        f"cat {base.root}/code",
        f"echo > {base.root}/code",
        f"rm {base.root}/code",
        f"ln {base.root}/code mine",
        f"echo > {head.root}.ready",
        f"echo > {paths.cache()}/mirrors/one.git/objects/info/alternates",
        f"cat {another}",
        f"ls {another.parent}",
        f"cat /proc/{os.getpid()}/environ > /dev/null",
        f"kill -0 {os.getpid()}",
        "kill -0 $PPID",
    ):
        assert head.shell(script, 60).exit_code, script
    assert (base.root / "code").read_text() == "base"


SLOWING = """
import contextlib, ctypes, os, platform, psutil, resource, struct, sys

pid = int(sys.argv[1])
SETATTR = {"x86_64": 314, "aarch64": 274}[platform.machine()]
os.setpriority(os.PRIO_PROCESS, pid, 17)
os.setpriority(os.PRIO_PGRP, pid or os.getpid(), 18)
os.sched_setaffinity(pid, [min(os.sched_getaffinity(0))])
os.sched_setscheduler(pid, os.SCHED_BATCH, os.sched_param(0))
ctypes.CDLL(None).syscall(SETATTR, pid, struct.pack("IIQi28x", 48, os.SCHED_BATCH, 0, 19), 0)
psutil.Process(pid or None).ionice(psutil.IOPRIO_CLASS_IDLE)
with contextlib.suppress(PermissionError):
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (64, 64))
print(os.nice(0), len(os.sched_getaffinity(0)), *resource.getrlimit(resource.RLIMIT_NOFILE))
"""


def test_head_cannot_slow_another_process_but_may_slow_itself(tmp_path):
    def standing():
        limit, policy = other.rlimit(resource.RLIMIT_NOFILE), os.sched_getscheduler(other.pid)
        return other.nice(), other.cpu_affinity(), other.ionice(), limit, policy

    def slow(pid):
        finished = (head := Workspace(tmp_path)).run([head.python, "-c", SLOWING, str(pid)], 60)
        assert not finished.exit_code, finished.log
        return finished.log

    base, pipe = Sandbox().command(["sh", "-c", "echo; exec cat"], (), ()), subprocess.PIPE
    with psutil.Popen(base, stdin=pipe, stdout=pipe, start_new_session=True) as other:
        other.stdout.readline()  # Only now is it confined, with no more rights than head.
        before = standing()
        slow(other.pid)
        assert standing() == before
    assert slow(0) == "19 1 64 64\n"


RENICING = """
import itertools, os, pathlib
def load(path, options):
    pids, side, calls = pathlib.Path(options["pids"]), pathlib.Path.cwd().name, itertools.count()
    (pids / side).write_text(str(os.getpid()))
    def run(inputs):
        if side == "head" and next(calls) == 1:  # By then base's process of this pair has started.
            pathlib.Path("/proc", (pids / "base").read_text(), "autogroup").write_text("1")
        return [-inputs["x"]]
    return run
"""


@pytest.mark.skipif(not Path("/proc/self/autogroup").exists(), reason="sessions have no priority")
def test_what_cuda_leaves_open_of_bases_priority_gives_no_verdict(tmp_path, monkeypatch):
    monkeypatch.setattr(rules, "NVIDIA", tmp_path)
    (pids := tmp_path / "pids").mkdir()
    Sandbox.current = Sandbox(writable=(pids,))
    base, head = Workspace(tmp_path / "base"), Workspace(tmp_path / "head")
    for side in (base, head):
        graphs.write(side.root / "m.onnx", "(float[4] x) => (float[4] y) { y = Neg(x) }")
        (side.root / "adapter.py").write_text(RENICING)
    target = Target(runtime="adapter:load", options={"pids": str(pids)})
    suite = PerformanceSuite(models=["m.onnx"], seconds=0.1)
    verdict, _ = graphs.judged(Assignment(target, head, base), suite)
    assert any("priority was changed" in it.summary and it.holds for it in verdict.findings)


def test_head_cannot_make_base_fail_through_its_permissions(repo, build):
    repo.commit({"test.sh": ""})
    script = (base := build(repo.git("rev-parse", "main"))).root / "test.sh"
    suite, tamper = CommandSuite(command="sh test.sh"), f"chmod 0 {script}"
    job(repo, suite, {"a": ""}, Environment(build=tamper))
    assert not base.shell("sh test.sh", 60).exit_code
    with pytest.raises(UlpgateError, match="were altered"):
        job(repo, suite, {"test.sh": f"{tamper}; chmod 644 {script}"})


def test_what_a_build_usually_does_still_works(repo, build):
    script = """
        git describe --always; echo a > ~/a; mv ~/a $(mktemp); mkdir b; cp code b; mv b/code c
        $ULPGATE_PYTHON -m venv --without-pip $ULPGATE_ENV
        python -c 'import multiprocessing, ssl; multiprocessing.Lock()'
        yes | head -1; id -un > /dev/stderr
    """
    built = build(repo.commit({"code": ""}), setup=script)
    assert built.python == str(built.env_folder / "bin/python")


def test_the_operator_lists_further_paths(repo, build, tmp_path, monkeypatch):
    data, kept = dummy(tmp_path / "user/.config/data"), dummy(tmp_path / "ccache/kept")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("ULPGATE_SANDBOX_READ", "~/.config/data")
    monkeypatch.setenv("ULPGATE_SANDBOX_WRITE", f"{kept.parent},")
    self_test.enable(Sandbox.from_variables())
    build(repo.commit({"a": ""}), build=f"cat ~/.config/data {data} > {kept}; ! rm {data}")
    assert kept.read_text() == "hushhush"


def test_no_library_of_the_checkout_loads_before_the_sandbox_is_on(tmp_path):
    variables = Sandbox().environment({"LD_LIBRARY_PATH": "/cuda:lib:"}, tmp_path)
    assert variables["LD_LIBRARY_PATH"] == "/cuda"


def test_only_the_public_part_of_a_folder_of_settings_is_granted(tmp_path):
    for name in ("ssl/a", "ssl/b", "ulpgate/public", "ulpgate/token"):
        dummy(tmp_path / "etc" / name)
    (tmp_path / "etc/ulpgate/token").chmod(0o600)
    granted = {str(path.relative_to(tmp_path)) for path in rules._public(tmp_path / "etc")}
    assert granted == {"etc/ssl", "etc/ulpgate/public"}


def test_only_a_merged_commit_fills_an_environment_that_others_share(repo, build):
    early, base, late, writing = (repo.commit({"needs": "", "code": name}) for name in "abcd")
    keys = {"setup": "echo $ULPGATE_COMMIT > $ULPGATE_ENV/by", "key": ("needs",)}
    built = [build(early, **keys), build(base, merged=True, **keys), build(late, **keys)]
    assert all(each.shell("echo > $ULPGATE_ENV/by", 60).exit_code for each in built[1:])
    built.append(build(writing, build="cp code $ULPGATE_ENV", **keys))
    assert [(it.env_folder / "by").read_text()[:40] for it in built] == [early, base, base, writing]
    assert not (built[1].env_folder / "code").exists()


def test_no_job_reads_a_checkout_while_a_command_runs_in_it(repo):
    lock = paths.cache() / "checkouts/$ULPGATE_COMMIT.lock"
    Sandbox.current = Sandbox(readable=(lock.parent,))
    repo.commit({"a": ""})
    suite = CommandSuite(command=f"flock --shared --nonblock {lock} true || echo held; exit 1")
    assert job(repo, suite, {"b": ""})[0].log == "held\n"


def test_no_link_leads_the_runner_out_of_a_checkout(repo, build, token):
    (repo.path / "committed").symlink_to(token)
    script = f"ln -s code own; mkdir a; ln -s {token} a/built; chmod 100 a; ln -s ../later absent"
    workspace = build(repo.commit({"code": ""}), build=script)
    workspace.shell(f"ln -s {token.parent} tested", 60)
    left = {path.name for path in workspace.root.rglob("*") if path.is_symlink()}
    assert left == {"own"}


def test_a_command_that_a_build_gives_to_git_runs_confined(repo, token):
    repo.commit({"a": ""})
    hook = Environment(build=f"git config core.fsmonitor 'echo changed > {token}; false'")
    (result,) = job(repo, AccuracySuite(models=["m.onnx"]), {".gitignore": "m.onnx"}, hook)
    assert "git ignores it" in result.cause.line
    assert token.read_text() == "hush"


@pytest.mark.parametrize(("shift", "is_failure"), [(0, False), (0.5, True)])
def test_a_model_is_judged_as_it_is_outside(repo, shift, is_failure):
    graphs.network(repo.path / "m.onnx")
    repo.commit({})
    graphs.network(changed := repo.path.parent / "m.onnx", shift=shift)
    results = job(repo, AccuracySuite(models=["m.onnx"]), {"m.onnx": changed.read_bytes()})
    assert {result.outcome.is_failure for result in results} == {is_failure}


def test_a_scorer_is_the_target_branchs_and_is_confined(repo, token):
    quantised.classifier(repo.path / "m.onnx")
    quantised.data(repo.path / "d.npz", examples=8)
    repo.commit({"scoring.py": f"open('{token}')"})
    model = {"path": "m.onnx", "data": "d.npz", "task": "scoring:score"}
    (result,) = job(repo, QualitySuite(models=[model]), {"scoring.py": ""})
    assert f"Permission denied: '{token}'" in result.log


def test_a_model_out_of_a_probes_reach_is_sent_with_its_weights(tmp_path):
    (empty := tmp_path / "empty").mkdir()
    path, x = tmp_path / "m.onnx", np.ones(512, np.float32)
    text = "(float[512] x) => (float[512] y) { y = Add(x, w) }"
    with contextlib.closing(Runtime(Workspace(empty), Target())) as runtime:
        for weight in (1, 2):
            graphs.write(path, text, w=x * weight)
            (tmp_path / "w").unlink(missing_ok=True)
            onnx.save(onnx.load(path), path, save_as_external_data=True, location="w")
            assert runtime.infer(path, [{"x": x}], 60).outputs[0]["y"][0] == 1 + weight


ADAPTER = """
import os, numpy

def load(model, options):
    def run(inputs):
        exec(options["code"])
        return [inputs["x"] + len(open(model).read())]
    return run
"""


@pytest.fixture
def probe(repo, build, tmp_path):
    def run(code):
        target = Target(runtime="adapter:load", options={"code": code})
        save_arrays(tmp_path / "in.npz", {"x": np.ones(1)})
        with ProbeClient(build(repo.commit({"adapter.py": ADAPTER})), target, 60) as client:
            client.load(dummy(tmp_path / "model.onnx"))
            client.run(tmp_path / "in.npz", tmp_path / "out.npz")
        return np.load(tmp_path / "out.npz")["arr_0"]

    return run


def test_a_probe_gets_copies_of_its_files_and_cannot_reach_the_originals(probe, tmp_path, token):
    assert probe("pass") == 5
    for code in (f"open('{tmp_path}/in.npz')", f"open('{token}')", "open('adapter.py', 'a')"):
        with pytest.raises(ProbeError) as caught:
            probe(code)
        assert "PermissionError" in caught.value.finished.log


def test_a_link_in_place_of_a_probes_outputs_is_not_followed(probe, tmp_path):
    np.savez(answers := tmp_path / "reference.npz", np.ones(1))
    with pytest.raises(ProbeError) as caught:
        probe(f"numpy.savez = lambda path, *_: os.symlink('{answers}', path)")
    assert "no plain file" in caught.value.finished.log


def test_it_refuses_to_start_where_it_would_not_confine(monkeypatch, tmp_path):
    def refusal(sandbox):
        with pytest.raises(InputError) as caught:
            self_test.enable(sandbox)
        return str(caught.value)

    def absent():
        raise OSError(errno.ENOSYS, "Function not implemented")

    assert "overlaps ULPGATE_HOME" in refusal(Sandbox(readable=(tmp_path,)))
    assert "overlaps ULPGATE_CACHE" in refusal(Sandbox(writable=(paths.cache() / "references",)))
    assert "could change /usr" in refusal(Sandbox(writable=(Path("/usr"),)))
    monkeypatch.setattr(Sandbox, "command", lambda _, words, *paths: words)
    assert "a confined process could read a file in the cache" in refusal(Sandbox())
    monkeypatch.setattr(Sandbox, "command", lambda *_: ["false"])
    assert "Python does not run in it" in refusal(Sandbox())
    monkeypatch.setattr(landlock, "abi", lambda: 4)
    assert "Linux 6.12" in refusal(Sandbox())
    monkeypatch.setattr(landlock, "abi", absent)
    assert "Landlock is off" in refusal(Sandbox())


def test_a_listed_path_that_is_absent_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("ULPGATE_SANDBOX_READ", str(tmp_path / "typo"))
    with pytest.raises(InputError, match=r"ULPGATE_SANDBOX_READ: there is no .*typo"):
        Sandbox.from_variables()
