"""A change cannot pass by taking the repository's code out of its adapter."""

import pytest

from ulpgate.planning import plans
from ulpgate.planning.git import Repository
from ulpgate.planning.triggers import Occasion

CONFIG = '[targets.cpu]\nruntime = "ci.adapter:load"\n[suites.generated]'
ADAPTER = """import json
from ours import optimise

def load(path, options):
    return optimise(json.loads(path))
"""
NEWER = """type Pair[T = int] = tuple[T, T]
name = t"{Pair["a"]}"
"""


@pytest.mark.parametrize(
    ("adapter", "is_held"),
    [
        (ADAPTER.replace("return optimise", "return "), True),
        (ADAPTER.replace("return optimise", "return  # optimise\n"), True),
        (ADAPTER.replace("return optimise(", "return json.optimise(optimise="), True),
        (NEWER + ADAPTER.replace("return optimise", "return "), True),
        (NEWER + ADAPTER, False),
        (ADAPTER.replace("from ours", "lazy from ours"), False),
        (ADAPTER.replace("import optimise", "import (\n    optimise,  # ours\n)"), False),
        ("try: import ours; load = ours.load\nexcept ImportError: pass", False),
        (ADAPTER.replace("json.loads", ""), False),
        ("import ours.passes as passes\nload = passes.load", False),
        ("from ours import load", False),
        ("def load(:", False),
    ],
)
def test_an_adapter_that_stops_using_the_repository_holds_the_change(repo, adapter, is_held):
    files = {"ulpgate.toml": CONFIG, "ci/adapter.py": ADAPTER, "src/ours/__init__.py": ""}
    base, head = repo.commit(files), repo.commit({"ci/adapter.py": adapter})
    plan = plans.plan(Repository.around(repo.path), head, base, base, Occasion())
    line = "its ci/adapter.py no longer uses ours, which may go untested; put that back"
    assert plan.untested == (line,) * is_held


@pytest.mark.parametrize("old_file", [None, ADAPTER], ids=["moved", "hidden"])
@pytest.mark.parametrize("is_held", [True, False])
def test_an_adapter_that_becomes_a_package_is_still_compared(repo, old_file, is_held):
    files = {"ulpgate.toml": CONFIG, "ci/adapter.py": ADAPTER, "ci/ours.py": ""}
    package = ADAPTER.replace("return optimise", "return ") if is_held else ADAPTER
    base = repo.commit(files)
    head = repo.commit({"ci/adapter.py": old_file, "ci/adapter/__init__.py": package})
    plan = plans.plan(Repository.around(repo.path), head, base, base, Occasion())
    line = "its ci/adapter/__init__.py no longer uses ours, which may go untested; put that back"
    assert plan.untested == (line,) * is_held


@pytest.mark.parametrize(
    ("before", "is_held"),
    [
        (ADAPTER, True),
        (ADAPTER + "import onnxruntime\nonnxruntime.set_seed(0)\n", False),
        ("def load(path, options): ...\n", False),
    ],
    ids=["its own runtime", "an optimiser", "none of the repository's code"],
)
def test_an_adapter_that_gains_a_runtime_to_fall_back_on_holds_the_change(repo, before, is_held):
    base = repo.commit({"ulpgate.toml": CONFIG, "ci/adapter.py": before, "ci/ours.py": ""})
    head = repo.commit({"ci/adapter.py": before + "from ulpgate_probe import ort\nload = ort.load"})
    plan = plans.plan(Repository.around(repo.path), head, base, base, Occasion())
    line = "its ci/adapter.py now uses ulpgate_probe, which may answer for ours; take that out"
    assert plan.untested == (line,) * is_held
