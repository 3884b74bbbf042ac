import pytest

from dashboard.controls import retiring
from tests.support.in_process import settle
from tests.support.payloads import benchmarks, junit, sha
from tests.support.scenes import BASE, HEAD, MAIN, PULL, WRONG, on_main
from ulpgate.errors import InputError


def retired(gate):
    return [case.name for case in retiring.retired(gate.project)]


def test_a_case_that_main_still_runs_cannot_be_retired(gate):
    on_main(gate, benchmarks(x=1, y=1))
    gate.upload(benchmarks(x=1), HEAD, **PULL)
    with pytest.raises(InputError, match="main still ran unit/y"):
        retiring.retire(gate.project, "unit/y", "max")
    assert gate.outcome() == ("blocked", {"unit/y": "missing"})


def test_a_retired_case_still_blocks_the_change_in_which_it_fails(gate):
    on_main(gate, junit(a=None, b="skip"))
    retiring.retire(gate.project, "unit/b", "max")
    gate.upload(junit(a=None, b=WRONG), HEAD, **PULL)
    assert (gate.outcome(), retired(gate)) == (("blocked", {"unit/b": "broken"}), ["b"])


def test_it_comes_back_when_asked_or_when_main_runs_it_again(gate):
    on_main(gate, junit(a=None, b=None, c=None), junit(a=None))
    for case in ("unit/b", "unit/c"):
        retiring.retire(gate.project, case, "max")
    settle()
    retiring.restore(gate.project, "unit/c", "max")
    assert retired(gate) == ["b"]
    gate.upload(junit(a=None, b=None), sha("next"), parent=BASE, **MAIN)
    assert retired(gate) == []
    assert gate.project.audit.count() == 3
