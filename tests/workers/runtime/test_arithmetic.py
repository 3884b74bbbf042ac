import pytest

from ulpgate.config.sections import Target
from ulpgate.messages.results import Fingerprint
from workers.checks.assignment import Assignment
from workers.checks.numerics import Arithmetic, arithmetic, is_known, learn
from workers.host.workspace import Workspace

ADAPTER = """
import numpy as np, onnx

def load(path, options):
    w = onnx.numpy_helper.to_array(onnx.load(path).graph.initializer[0])
    return lambda inputs: [product(inputs["x"], w).astype(w.dtype)]

def exact(x, w):
    return x.astype("f") @ w.astype("f")

def narrow(x, w):
    if x.dtype == np.float32:
        return exact(x.astype("e"), w.astype("e"))
    steps = (exact(x[:, k : k + 4], w[k : k + 4]).astype("e") for k in range(0, len(w), 4))
    return sum(steps)

def wrong(x, w):
    return 2 * exact(x, w)

product = """
OURS = Target(runtime="adapter:load")
STRICT, LOOSE = Arithmetic(), Arithmetic(accumulator="fp16", tf32=True)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ULPGATE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def commit(tmp_path):
    def make(product):
        (tmp_path / product).mkdir(exist_ok=True)
        (tmp_path / product / "adapter.py").write_text(ADAPTER + product)
        return Workspace(tmp_path / product, sha=product)

    return make


def test_a_built_in_runtime_is_measured_in_our_own_python(commit):
    head = commit("exact")
    (head.root / "onnxruntime.py").write_text("raise SystemExit")
    assert arithmetic(Assignment(Target(), head)) == STRICT


def test_head_cannot_buy_a_wider_budget(commit):
    head, base = commit("narrow"), commit("exact")
    assert arithmetic(Assignment(OURS, head)) == Arithmetic(assumed=True)
    assert arithmetic(Assignment(OURS, head, base_root=base.root)) == STRICT
    assert arithmetic(Assignment(OURS, head, base)) == STRICT
    assert arithmetic(Assignment(OURS, head)) == STRICT


def test_bases_answer_is_kept_for_the_same_hardware_until_a_newer_base(commit):
    head, other = commit("wrong"), Fingerprint(hardware={"gpu": "another"})
    assert not is_known(Assignment(OURS, head))
    assert arithmetic(Assignment(OURS, head, commit("narrow"))) == LOOSE
    assert is_known(Assignment(OURS, head))
    assert not is_known(Assignment(OURS, head, repository="another"))
    assert arithmetic(Assignment(OURS, head)) == LOOSE
    assert arithmetic(Assignment(OURS, head, fingerprint=other)).assumed
    learn(commit("exact"), Assignment(OURS, head))
    assert arithmetic(Assignment(OURS, head)) == STRICT


def test_a_wrong_answer_is_not_taken_for_rounding(commit):
    found = arithmetic(Assignment(OURS, commit("exact"), commit("wrong")))
    assert found == Arithmetic(assumed=True)
    assert "`accumulator`" in found.note


def test_what_a_target_states_stands(commit):
    both = OURS.model_copy(update={"accumulator": "fp16", "tf32": True})
    assert arithmetic(Assignment(both, commit("exact"))) == LOOSE
    one = OURS.model_copy(update={"tf32": False})
    found = arithmetic(Assignment(one, commit("exact"), commit("narrow")))
    assert found == Arithmetic(accumulator="fp16")
