"""Pull requests that are tested on many targets, for the tests and the benchmark of their page."""

from dataclasses import dataclass
from itertools import product

from django.db import transaction

from dashboard import bulk
from dashboard.results import ingest
from dashboard.results.models import Result, Run
from tests.support.in_process import ScriptedRunner, failed, passed, settle
from tests.support.payloads import junit, sha
from tests.support.scenes import BASE, MAIN, propose
from ulpgate.messages.results import Metric

FAMILIES = 200
COPIED = ("case_id", "outcome", "values", "log")


@dataclass(frozen=True)
class Uploads:
    """A project whose own CI runs each suite on each target, in shards."""

    gate: object
    targets: int
    suites: int
    shards: int
    cases_of_a_shard: int = 2

    def on_main(self):
        self._store(BASE, self.shards, (), MAIN)

    def propose(self, number, broken=(), absent_shards=0):
        """`broken` has the numbers of a suite and a target, for each place where a case fails."""
        origin = {"pr": number, "base": BASE}
        self._store(sha(f"head {number}"), self.shards - absent_shards, broken, origin)

    @transaction.atomic
    def _store(self, head, shards, broken, origin):
        """One real upload opens the trial. The others are stored directly, which is quicker."""
        first = {"target": "target-0", "part": f"1/{self.shards}"}
        sent = self.gate.send(junit(first=None), head, "suite-0", **first, **origin)
        assert sent.status_code == 201, sent.content
        commit, copies = self.gate.project.commits.get(sha=head), []
        like = {"commit": commit, "parts": self.shards, "trusted": origin is MAIN, "whole": True}
        for number, part in product(range(self.suites), range(1, shards + 1)):
            suite, _ = self.gate.project.suites.get_or_create(name=f"suite-{number}")
            runs = Run.objects.bulk_create(
                Run(suite=suite, target=f"target-{target}", part=part, **like)
                for target in range(self.targets)
            )
            results, sound = [_timed(f"test_{part}_{n}") for n in range(self.cases_of_a_shard)], []
            for target, run in enumerate(runs):
                if part == 1 and (number, target) in broken:
                    failure = _logged("test_1_0", f"KeyError: 'axis_{number}_{target % 2}'")
                    ingest.store(run, [failure, *results[1:]])
                elif sound:
                    copies += [(run.pk, *row) for row in sound]
                else:
                    ingest.store(run, results)
                    sound = list(run.results.values_list(*COPIED))
        bulk.insert(Result, ("run_id", *COPIED), copies)


def configure(repo, targets, suites):
    """Gives a runner for each target."""
    names = [f"target-{number}" for number in range(targets)]
    repo.commit({"ulpgate.toml": "".join(f"[targets.{name}]\n" for name in names) + suites})
    return [
        ScriptedRunner(f"{repo.path.name}-{name}", (name,), f"the chip of {name}") for name in names
    ]


def commands(count):
    return "".join(f'[suites.suite-{number}]\ncommand = "make check"\n' for number in range(count))


def run_small_graphs(gate, runners, sizes, failing, breaks):
    """Each suite has `failing` failures on both sides, and `breaks` new ones on the last target."""
    propose(gate)
    for runner in runners:
        while lease := runner.claim():
            size, old = sizes[lease.spec.suite], failing
            for side, new in (("base", 0), ("head", breaks * (runner is runners[-1]))):
                names = [f"Op{number % FAMILIES}.case_{number}" for number in range(size)]
                results = [*map(_wrong, names[: old + new]), *map(passed, names[old + new :])]
                for start in range(0, size, 2000):
                    assert runner.report(lease, side, *results[start : start + 2000]) == 200
            runner.finish(lease)
    settle()


def _timed(case):
    return passed(case, metrics=[Metric(name="duration", value=0.1, unit="s", better="lower")])


def _logged(case, why, **cause):
    return failed(case, why, **cause).model_copy(update={"log": f"Running {case}\n{why}\n"})


def _wrong(case):
    why = "Output y is wrong at 3 of 24 elements"
    return _logged(case, why, signature=case.partition(".")[0], reach="none")
