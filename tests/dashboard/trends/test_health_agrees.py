"""For any history, the overview, the badge and the API give one health, and no false green."""

import itertools
import re
from datetime import timedelta

from django.db import transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from dashboard.gate import actions
from tests.support.in_process import ScriptedRunner, failed, passed, settle
from tests.support.payloads import junit, push, sha
from tests.support.repo import Repo
from tests.support.scenes import MAINTAINER, WRONG

quick = settings(suppress_health_check=list(HealthCheck), phases=[Phase.generate])
outcomes = st.sampled_from([None, None, WRONG])
uploads = st.tuples(
    st.sampled_from([1, 1, 0, 0, -1]),  # a new commit, the tip again, or late for the one before
    st.sampled_from(["unit", "unit", "weekly"]),
    st.fixed_dictionaries({"a": outcomes, "b": outcomes}),
    st.booleans(),  # whether it is judged before anyone looks
)
POLICY = '[suites.verify]\n[suites.accuracy]\nmodels = ["distilgpt2_fp16"]\nnightly = true\n'


def agreed_state(gate):
    api = gate.client.get(f"{gate.api}/branches/main").json()["state"]
    overview = gate.client.get("/runtime/").text
    assert re.findall(r'data-state="(\w+)"', overview) == [api]
    assert ("main is healthy" in overview) == (api == "healthy")
    assert f'aria-label="ulpgate: {api}"' in gate.client.get("/runtime/badge.svg").text
    return api


@settings(quick, max_examples=15)
@given(st.lists(uploads, min_size=1, max_size=7), st.booleans())
def test_with_uploads(new_gate, steps, has_quarantine):
    with transaction.atomic():
        gate, tip = new_gate(), 1
        latest = {("unit", name): (tip, None) for name in "ab"}
        gate.upload(junit(a=None, b=None), sha(0), branch="main")
        gate.upload(junit(a=None, b=None), sha(1), branch="main", parent=sha(0))
        if has_quarantine:
            actions.quarantine(gate.project, MAINTAINER, "unit/b", "flaky", 1)
        for run, (move, suite, cases, is_judged) in enumerate(steps):
            tip += move > 0
            at = tip - (move < 0)
            where = {"branch": "main", "parent": sha(at - 1) if at else "", "run": run}
            (gate.upload if is_judged else gate.send)(junit(**cases), sha(at), suite, **where)
            for name, message in cases.items():
                if at >= latest.get((suite, name), (0, None))[0]:
                    latest[suite, name] = at, message
            excused = {("unit", "b")} if has_quarantine else set()
            is_failing = any(latest[case][1] for case in latest.keys() - excused)
            expected = {"failing"} if is_judged else {"failing", "unknown"}
            state = agreed_state(gate)
            assert state in expected or not is_failing

        for suite in ("unit", "weekly"):
            gate.upload(junit(a=None, b=None), sha(99), suite, branch="main", parent=sha(tip))
        assert agreed_state(gate) == "healthy"
        transaction.set_rollback(True)


@settings(quick, max_examples=3)
@given(st.lists(st.sampled_from(["push", "night", "passes", "fails"]), min_size=3, max_size=8))
def test_with_runners_and_a_nightly_suite(new_gate, tmp_path_factory, settings, clock, steps):
    settings.HOME = tmp_path_factory.mktemp("home")
    with transaction.atomic():
        repo = Repo(tmp_path_factory.mktemp("history") / "repository")
        gate, runner, numbers = new_gate(repo=repo), ScriptedRunner(), itertools.count()
        heads, latest = [repo.commit({"ulpgate.toml": POLICY})], {}
        gate.hook(push(heads[0]))
        for step in ("passes", "passes", "fails", *steps):
            if step == "push":
                heads.append(repo.commit({"a": str(next(numbers))}))
                gate.hook(push(heads[-1]))
            elif step == "night":
                clock.ahead += timedelta(days=1)
            elif lease := runner.claim():
                runner.report(lease, "head", (passed if step == "passes" else failed)("m"))
                runner.end(lease)
                at = heads.index(lease.spec.head.sha)
                if at >= latest.get(lease.spec.suite, (0, ""))[0]:
                    latest[lease.spec.suite] = at, step
            settle()
            state = agreed_state(gate)
            assert state == "failing" or all(how == "passes" for _, how in latest.values())
        transaction.set_rollback(True)
