"""Plays one seeded history against the site, and checks its verdicts against the truth."""

from random import Random

from dashboard.gate import judging, scheduling
from dashboard.jobs.models import Trial
from tests.simulation.team import Team
from tests.simulation.world import DEAD, LOW, SLOW
from ulpgate.planning import plans
from ulpgate.planning.git import Repository
from ulpgate.planning.triggers import Occasion
from workers.job import local

STEPS = {
    "push_to_main": 4,
    "force_push_main": 1,
    "open_pull": 5,
    "wait": 0.5,
    "upload": 40,
    "upload_again": 2,
    "lose_an_upload": 1,
    "fail_an_upload": 2,
    "upload_a_nightly": 0.5,
    "claim": 20,
    "work": 50,
    "fail_at_work": 2,
    "lose_a_runner": 2,
    "check_passes": 12,
    "check_independence": 1,
    "check_nothing_is_stale": 6,
}
STEPS_ON_A_PULL = {
    "upload_all_of": 4,
    "cancel_ci": 1,
    "mend_main_and_break_it_again": 1,
    "push": 1.5,
    "rebase": 2,
    "merge": 1,
    "close": 1,
    "rerun": 1,
    "waive": 0.5,
    "lose_the_remote": 0.3,
    "check_recovery": 0.7,
}


class ViolationError(AssertionError):
    pass


def play(seed, steps, folder, clock):
    history = History(Random(seed), folder, clock)
    weights = STEPS | STEPS_ON_A_PULL
    while len(history.story) < steps:
        (name,) = history.random.choices(list(weights), list(weights.values()))
        if name in STEPS_ON_A_PULL and not history.pulls:
            continue
        on = [history.random.choice(history.pulls)] if name in STEPS_ON_A_PULL else []
        history.story.append(" #".join([name, *(str(pull.number) for pull in on)]))
        if getattr(history, name)(*on) is False:
            history.story.pop()
    history.check_passes()
    for pk in scheduling.stale_trials().filter(kind="commit").values_list("pk", flat=True):
        judging.judge(pk)  # Nothing is asserted of main's own verdicts, but they must be given.
    return history


class History(Team):
    def __init__(self, *arguments):
        self.story, self.states = [], []
        super().__init__(*arguments)

    def check_passes(self):
        """A head with a fault of its own is never passed without a waiver."""
        self.catch_up()
        for pull in self.pulls:
            verdict = self.gate.verdict(pull.number)
            self.states.append(verdict.get("state"))
            if verdict.get("state") in ("pending", "undecided") and not verdict["advice"]:
                is_running = self.has_runners and verdict["state"] == "pending"
                self._require(is_running or "repository" in verdict["reason"], "no way out", pull)
            if verdict.get("state") != "passed":
                continue
            if verdict["head"] != pull.head.sha:
                is_heard = self.has_hooks or any(s.commit is pull.head for s, *_ in self.sent)
                self._require(not is_heard, "an old head is passed", pull)
            elif faults := self._own_faults(pull):
                self._require(False, f"passed with {faults}", pull)

    def check_nothing_is_stale(self):
        """Results mark every verdict that they alter: judging a pass again gives a pass."""
        self.catch_up()
        passed = [p for p in self.pulls if self.gate.verdict(p.number).get("state") == "passed"]
        for pull, (state, _) in zip(passed, self._judged_anew(passed), strict=True):
            self._require(state == "passed", "it had a stale pass", pull)

    def check_independence(self):
        """What one change reports alters no other change's verdict."""
        mine = next((each for each in reversed(self.waiting) if each.pull), None)
        job = next((each for each in self.leases if each[2] == ["head"]), None)
        commit = mine.commit if mine else job and self.commits[job[1].spec.head.sha]
        if not commit or commit in self.main.line():
            return False
        others = [pull for pull in self.pulls if commit not in pull.head.line()]
        others = [pull for pull in others if not (mine and mine.pull is pull)]
        before = self._judged_anew(others)
        if mine:
            self.waiting.remove(mine)
            self._upload(mine)
        else:
            rest, self.leases = [each for each in self.leases if each is not job], [job]
            self.work()
            self.leases += rest
        for pull, was, now in zip(others, before, self._judged_anew(others), strict=True):
            self._require(was == now, f"another change turned it from {was}", pull)
        return None

    def check_recovery(self, pull):
        """Once its suites have run cleanly, a healthy head on a working main is passed.

        `ulpgate run` then says what the site does.
        """
        self.finish()
        self.rerun(pull)
        self.finish()
        base = pull.head.merge_base(self.target(pull))
        state = self.gate.verdict(pull.number)["state"]
        if not (pull.head.code.faults or base.code.faults):
            self._require(state == "passed", "a healthy head is held", pull)
        # Only the site knows waivers, and whether a run that stopped early left anything out.
        is_stopped = self.stops_early and any(case.startswith("unit/") for case in base.code.faults)
        if self.has_runners and not (pull.waived or is_stopped):
            repository, tip = Repository(self.remote.path), self.target(pull).sha
            plan = plans.plan(repository, pull.head.sha, base.sha, tip, Occasion())
            own = local.run(repository, plan, (), (), lambda _: None).verdict
            # A lie in a stack's lower part is base's word to `run`. The site knows main's.
            self._require(own.state == state or base.code.lies, f"`run` says {own.reason}", pull)
        self.check_passes()

    def _own_faults(self, pull):
        base = pull.head.merge_base(self.target(pull))
        own = {
            case
            for case, how in pull.head.code.faults.items()
            if base.code.faults.get(case) != how
            and not pull.waived & {case, case.partition("/")[0], DEAD}
        }
        return own if self.has_runners else {c for c in own if not self._is_mains(c, pull, base)}

    def _is_mains(self, case, pull, base):
        """With no results of base, whether all that the site has of main shows this fault too."""
        suite, how = case.partition("/")[0], pull.head.code.faults[case]
        line = self.main.line()
        known = [c for c in line if any(s.commit is c and s.suite == suite for s, *_ in self.sent)]
        if case in (SLOW, LOW):
            known = [each for each in line if self.has_reported(each, suite)]
            earlier = [each for each in known if each in base.line()] if base in line else known
            return base not in known and earlier[0].code.faults.get(case) == how
        return known[0] not in base.line() and known[0].code.faults.get(case) == how

    def _judged_anew(self, pulls):
        self.catch_up()
        Trial.objects.filter(pull__number__in=[each.number for each in pulls]).mark_stale()
        self.catch_up()
        verdicts = (self.gate.verdict(pull.number) for pull in pulls)
        return [(each.get("state"), each.get("findings")) for each in verdicts]

    def _require(self, holds, what, pull):
        if not holds:
            ways = [key for key, value in vars(self).items() if value is True]
            base = pull.head.merge_base(self.target(pull))
            sent = [
                (s.commit.sha[:7], s.suite, s.shard, q["exit_code"]) for s, _, q in self.sent[-30:]
            ]
            raise ViolationError(
                f"#{pull.number}: {what}\n{self.gate.verdict(pull.number)}\n{ways}\n"
                f"head {pull.head.sha[:7]} {pull.head.code}\nbase {base.sha[:7]} {base.code}\n"
                f"main {[(each.sha[:7], each.code.faults) for each in self.main.line()]}\n"
                f"sent {sent}\n"
                f"after {', '.join(self.story[-30:])}"
            )
