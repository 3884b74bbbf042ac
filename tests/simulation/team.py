"""What a simulated team, its CI and its runners do to a real site."""

from dataclasses import dataclass, field, replace
from datetime import timedelta
from types import SimpleNamespace

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from dashboard.gate import actions, judging, scheduling
from dashboard.jobs import leases, planner
from tests.simulation.world import (
    DEAD,
    FAULTS,
    HANG,
    LOW,
    MESSAGES,
    RUNNER_POLICY,
    SLOW,
    Code,
    Commit,
    Remote,
)
from tests.support import payloads
from tests.support.in_process import Gate, ScriptedRunner
from ulpgate import importers
from ulpgate.service.protocol import JobEnding

MAINTAINER = actions.Actor("maintainer")
OUTAGES = (
    ("", 137),
    ("OSError: [Errno 28] No space left on device", 1),
    ("curl: (6) Could not resolve host: models.example", 6),
    ("The runner has received a shutdown signal.", 143),
)


@dataclass(eq=False)
class Pull:
    number: int
    head: Commit
    edits: list
    below: "Pull | None" = None
    """The pull request that it is stacked on."""
    waived: set = field(default_factory=set)


@dataclass(frozen=True)
class Upload:
    commit: Commit
    pull: Pull | None
    suite: str
    run: int
    shard: tuple = (1, 1)


class Team:
    """Each public method is one step. It returns False where it does not apply."""

    def __init__(self, random, folder, clock):
        self.random, self.clock = random, clock
        self.has_runners = random.random() < 0.3
        self.has_repository = self.has_runners or random.random() < 0.2
        self.has_hooks = self.has_runners or random.random() < 0.5
        self.has_pull_refs = self.has_hooks or random.random() < 0.5
        self.stops_early = random.random() < 0.3
        self.sends_two_files = not self.stops_early and random.random() < 0.3
        self.sends_logs = self.has_runners or random.random() < 0.5
        path = folder / "remote.git" if self.has_repository else None
        self.remote = Remote(path, RUNNER_POLICY if self.has_runners else "", self.stops_early)
        self.gate = Gate("simulated", path and SimpleNamespace(path=path))
        self.forge = Client()
        self.runners = [ScriptedRunner(f"r{n}", cpu=f"chip {n // 2}") for n in range(3)]
        self.commits, self.pulls, self.opened = {}, [], 0
        self.waiting, self.sent, self.leases, self.runs = [], [], [], 0
        self.hiccups = set()
        """The cases that have once timed out on main through no fault of the code."""
        self.main = None
        for _ in range(random.choice([2, 2, 6])):
            self._land([])
            self.finish()

    # People

    def push_to_main(self):
        mends = [("mend", case, "") for case in self.main.code.faults]
        self._land(mends if mends and self.random.random() < 0.5 else self._edits(self.main.code))
        if self.random.random() < 0.3:  # Its CI is skipped, or cancelled by the next push.
            self.waiting = [each for each in self.waiting if each.commit is not self.main]

    def force_push_main(self):
        """Drops the last commit, unless it is one of those that the project started with."""
        if not self.main.code.faults:
            return False
        self.waiting = [each for each in self.waiting if each.commit is not self.main]
        self.main = self.main.parent
        self._land([])
        if not self.has_runners:
            self._upload(self.waiting.pop())
        return self.catch_up()

    def mend_main_and_break_it_again(self, pull):
        """The mend's benchmarks report, and its tests are cancelled."""
        faults = self.main.code.faults
        if pull.below or not faults:
            return False
        self._land([("mend", case, "") for case in faults])
        if not self.has_runners:
            self._upload(self.waiting.pop())
        self.waiting = [each for each in self.waiting if each.commit is not self.main]
        pull.head, pull.edits = self.main, []
        return self._push(pull, "synchronize", [("break", *each) for each in faults.items()])

    def open_pull(self):
        if len(self.pulls) >= 3:
            return False
        can_stack = self.has_repository and self.has_hooks and self.pulls
        below = self.random.choice(self.pulls) if can_stack and self.random.random() < 0.3 else None
        start = below.head if below else self.random.choice([self.main, *self.main.line()[:2]])
        self.opened += 1
        self.pulls.append(pull := Pull(self.opened, start, [], below))
        return self._push(pull, "opened")

    def push(self, pull):
        self._push(pull, "synchronize")

    def rebase(self, pull):
        pull.head, pull.edits = self.target(pull), []
        self._push(pull, "synchronize")

    def merge(self, pull):
        if pull.below or pull.head.code.lies:
            return False
        self._close(pull, merged=True)
        return self._land(pull.edits)

    def close(self, pull):
        self._close(pull, merged=False)

    def rerun(self, pull):
        if self.has_runners:
            actions.rerun(self._stored(pull), MAINTAINER)
        else:
            self._start_ci(pull.head, pull)

    def waive(self, pull):
        stored = self._stored(pull)
        if not (stored and (found := actions.holding(stored))):
            return False
        finding = self.random.choice(found)
        pull.waived.add(finding.case)
        return actions.waive(stored, MAINTAINER, [finding], "meant")

    def wait(self):
        self.clock.ahead += self.random.choice([timedelta(minutes=10), timedelta(hours=7)])

    def lose_the_remote(self, pull):
        if not (self.has_repository and self.has_hooks):
            return False
        self.catch_up()
        away = self.remote.path.rename(self.remote.path.with_name("away"))
        self.rerun(pull)
        for _ in range(self.random.randrange(1, 6)):
            self.catch_up()
            self.clock.ahead += timedelta(seconds=20)
        away.rename(self.remote.path)
        return None

    # The team's own CI

    def upload(self):
        return bool(self.waiting) and self._upload(self._take())

    def upload_all_of(self, pull):
        """Its own CI ends, however far behind main's is."""
        own = [each for each in self.waiting if each.commit is pull.head]
        self.waiting = [each for each in self.waiting if each not in own]
        for each in own:
            self._upload(each)
        return bool(own)

    def cancel_ci(self, pull):
        """After one of its jobs has uploaded."""
        own = [each for each in self.waiting if each.commit is pull.head]
        self.waiting = [each for each in self.waiting if each not in own]
        return bool(own) and self._upload(own[0])

    def upload_again(self):
        if not self.sent:
            return False
        _, files, query = self.random.choice(self.sent)
        return self._send(files, query)

    def lose_an_upload(self):
        return bool(self.waiting) and self._take()

    def fail_an_upload(self):
        return bool(self.waiting) and self._upload(self._take(), self.random.choice(OUTAGES))

    def upload_a_nightly(self):
        if self.has_runners or len(self.main.line()) < 6 or "nightly" in self.hiccups:
            return False
        self.hiccups.add("nightly")
        # On a commit that has since been followed, since on the newest it may be a new suite.
        commit = self.main.parent
        if not all(any(s.commit is each for s, *_ in self.sent) for each in (self.main, commit)):
            return False
        query = {"commit": commit.sha, "suite": "nightly", "branch": "main"}
        return self._send([("nightly.xml", payloads.junit(slow=None))], query)

    # Runners

    def claim(self):
        runner = self.random.choice(self.runners)
        if lease := self.has_runners and runner.claim():
            sides = ["base"] * lease.spec.run_base + ["head"]
            self.leases.append((runner, lease, sides))
        return bool(lease)

    def work(self, outage=None):
        """One side of a job is run and reported, or the job is ended."""
        if not self.leases:
            return False
        runner, lease, sides = claimed = self.random.choice(self.leases)
        if not sides:
            self.leases.remove(claimed)
            return runner.post(f"jobs/{lease.job}/end", lease.token, JobEnding(how="done"))
        side = sides.pop(0)
        commit = self.commits[getattr(lease.spec, side).sha]
        files, exit_code = self._run(commit, lease.spec.suite, (1, 1), outage)
        return runner.report(lease, side, *importers.read(files, exit_code=exit_code).results)

    def fail_at_work(self):
        return self.work(self.random.choice(OUTAGES))

    def lose_a_runner(self):
        if not self.leases:
            return False
        runner, lease, _ = self.leases.pop(self.random.randrange(len(self.leases)))
        how = self.random.choice(["released", "failed", "silence"])
        if how != "silence":
            return runner.post(f"jobs/{lease.job}/end", lease.token, JobEnding(how=how))
        self.clock.ahead += timedelta(minutes=1)
        return leases.expire()

    # The site

    def catch_up(self):
        planner.turns()()
        leases.expire()
        for pk in (
            scheduling.stale_trials().filter(active=True, kind="pull").values_list("pk", flat=True)
        ):
            judging.judge(pk)

    def finish(self):
        """All that is under way ends with no mishap."""
        while self.waiting:
            self._upload(self.waiting.pop(0), is_clean=True)
        self.catch_up()
        for pause in (0, 6) if self.has_runners else ():
            self.clock.ahead += timedelta(minutes=pause)
            self.catch_up()
            while self.leases or self._claim_any():
                while self.leases:
                    self.work(outage=())
                self.catch_up()

    def target(self, pull):
        return pull.below.head if pull.below else self.main

    def has_reported(self, commit, suite):
        own = (each for each, _, query in self.sent if query["exit_code"] == 0)
        return any(each.commit is commit and each.suite == suite and not each.pull for each in own)

    def _claim_any(self):
        for runner in self.random.sample(self.runners[1:], 2):
            if lease := runner.claim():
                self.leases.append((runner, lease, ["base"] * lease.spec.run_base + ["head"]))
        return bool(self.leases)

    def _edits(self, code):
        """Faults that main has lately had come back often, since those are hard to judge."""
        lately = [fault for each in self.main.line()[:5] for fault in each.code.faults.items()]
        lately[:0] = [(case, HANG) for case in sorted(self.hiccups - {"nightly"})][:1]
        choices = [(case, self.random.choice(MESSAGES)) for case in (*FAULTS, DEAD)]
        if (
            mended := [f for f in lately if f[0] not in code.faults]
        ) and self.random.random() < 0.6:
            choices = mended[:2]
        case, how = self.random.choice(choices)
        verb = self.random.choices(["break", "mend", "delete", "nothing"], [6, 4, 1, 2])[0]
        if verb == "mend":
            return [(verb, each, "") for each in code.faults]
        return [] if verb == "nothing" else [(verb, case, how if case[5:] in code.tests else "yes")]

    def _commit(self, parent, code, *refs):
        commit = self.remote.commit(parent, code, *refs)
        self.commits[commit.sha] = commit
        return commit

    def _land(self, edits):
        code = self.main.code.edited(edits) if self.main else Code()
        self.main = self._commit(self.main, code, "refs/heads/main")
        self._hook(payloads.push(self.main.sha))
        self._start_ci(self.main, None)

    def _push(self, pull, action, given=None):
        edits = self._edits(pull.head.code)
        if (chance := self.random.random()) < 0.2:
            edits = [("break", self.random.choice([SLOW, LOW]), "yes")]
            edits += [("lie", "", "")] * (chance < 0.08)
        edits = given or edits
        refs = [f"refs/heads/branch-{pull.number}"]
        refs += [f"refs/pull/{pull.number}/head"] * self.has_pull_refs
        pull.head = self._commit(pull.head, pull.head.code.edited(edits), *refs)
        pull.edits += edits
        self._tell(pull, action)
        self._start_ci(pull.head, pull)

    def _close(self, pull, merged):
        self.pulls.remove(pull)
        self.waiting = [each for each in self.waiting if each.pull is not pull]
        self._tell(pull, "closed", merged=merged)
        if not self.has_hooks:  # It would stay open, and be judged again at every commit.
            self.gate.project.trials.filter(pull__number=pull.number).update(active=False)
        for above in self.pulls:
            if above.below is pull:
                above.below = None
                self._tell(above, "edited")

    def _tell(self, pull, action, **more):
        target = f"branch-{pull.below.number}" if pull.below else "main"
        self._hook(
            payloads.pull_request(pull.number, pull.head.sha, action=action, target=target, **more)
        )

    def _hook(self, delivery):
        if self.has_hooks:
            body, headers = payloads.signed(self.gate.project.webhook_secret, *delivery)
            response = self.forge.post("/hooks/github", body, "application/json", headers=headers)
            assert response.status_code < 300, response.content

    def _stored(self, pull):
        return self.gate.project.pulls.filter(number=pull.number).first()

    def _start_ci(self, commit, pull):
        if not self.has_runners:
            self.runs += 1
            parts = 2 if self.sends_two_files else self.random.choice([1, 1, 2, 3])
            shards = [(part, parts) for part in range(1, parts + 1)]
            self.waiting += [Upload(commit, pull, "unit", self.runs, each) for each in shards]
            self.waiting.append(Upload(commit, pull, "bench", self.runs))

    def _take(self):
        """Mostly one of the newest, so that older ones come late."""
        back = min(len(self.waiting), self.random.choice([3, 6, 50]))
        return self.waiting.pop(-1 - self.random.randrange(back))

    def _run(self, commit, suite, shard, outage):
        """The files that a run writes, and its exit code. An `outage` of () allows no mishap."""
        if outage:
            return [("run.log", outage[0].encode())], outage[1]
        code = commit.code
        if suite == "bench":
            return [("bench.json", code.bench(self.random.gauss(1, 0.003)))], 0
        case = f"unit/{self.random.choice(code.tests)}"
        has_hung = any(each.code.faults.get(case) == HANG for each in self.commits.values())
        is_on_main = commit in self.main.line()
        is_new = not (has_hung or case in self.hiccups or case in code.faults)
        if outage is None and is_on_main and is_new and self.random.random() < 0.15:
            self.hiccups.add(case)
            code = replace(code, faults=code.faults | {case: HANG})
        report, log, exit_code = code.unit(self.stops_early, shard)
        files = [("unit.xml", report)] * bool(report)
        return files + [("run.log", log.encode())] * (self.sends_logs or not report), exit_code

    def _upload(self, upload, outage=None, is_clean=False):
        commit, pull = upload.commit, upload.pull
        files, exit_code = self._run(commit, upload.suite, upload.shard, () if is_clean else outage)
        query = {
            "commit": commit.sha,
            "suite": upload.suite,
            "part": "1/1" if self.sends_two_files else "{}/{}".format(*upload.shard),
            # As when a CI names a run by its pipeline, which a retried job keeps.
            "run": upload.run if upload.run % 3 else commit.sha,
            "exit_code": exit_code,
            "parent": commit.parent.sha if commit.parent else "",
            "branch": f"branch-{pull.number}" if pull else "main",
        }
        if pull:
            base = commit.merge_base(self.target(pull))
            query |= {"pr": pull.number, "committed": commit.time}
            query |= {"base": base.sha} if base is not commit else {}
        self.sent.append((upload, files, query))
        return self._send(files, query)

    def _send(self, files, query):
        response = self.gate.client.post(
            f"{self.gate.api}/uploads",
            {"files": [SimpleUploadedFile(*each) for each in files]},
            query_params=query,
        )
        assert response.status_code in (200, 201), response.content
