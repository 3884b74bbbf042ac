"""The truth of a simulated project: its commits, the faults in them, and what their tests write."""

import json
import subprocess
from dataclasses import dataclass, field, replace
from itertools import count

from tests.support.payloads import junit, sha

TESTS = ("ops.add", "ops.gemm", "ops.softmax", "io.load", "io.save")
HANG = "Timeout"
MESSAGES = ("AssertionError: shapes differ", "KeyError: 'axis'", HANG)
DEAD, SLOW, LOW = "unit/(run)", "bench/speed", "bench/quality"
"""Nothing can be imported; ten times slower; half the top-1."""
FAULTS = (*(f"unit/{name}" for name in TESTS), DEAD, SLOW, LOW)
RUNNER_POLICY = """
[suites.unit]
command = "sh unit.sh"
results = "unit.xml"
[suites.bench]
command = "cat bench.json"
"""


@dataclass(frozen=True)
class Code:
    tests: tuple = TESTS
    faults: dict = field(default_factory=dict)
    """By case, how it fails."""
    lies: bool = False
    """Whether it reports that slower is better."""

    def edited(self, edits):
        code = self
        for verb, case, how in edits:
            faults = {key: value for key, value in code.faults.items() if key != case}
            tests = code.tests
            if verb == "break" and (case in (DEAD, SLOW, LOW) or case[5:] in tests):
                faults[case] = how
            elif verb == "delete" and case[5:] in ("io.load", "io.save"):
                tests = tuple(name for name in tests if f"unit/{name}" != case)
            code = Code(tests, faults, code.lies or verb == "lie")
        return code

    def unit(self, stops_early, shard=(1, 1)):
        """The JUnit file if one is written, the log and the exit code."""
        if DEAD in self.faults:
            return None, "ModuleNotFoundError: No module named 'kernels'", 1
        cases = {}
        for name in (each for each in TESTS[shard[0] - 1 :: shard[1]] if each in self.tests):
            cases[name] = self.faults.get(f"unit/{name}")
            if cases[name] and stops_early:
                return junit(**cases), "stopping after 1 failures", 1
        return junit(**cases), "done", int(any(cases.values()))

    def bench(self, noise=1):
        seconds = (10 if SLOW in self.faults else 1) * noise
        better = "higher" if self.lies else "lower"
        metrics = {
            "speed": {"name": "latency", "value": seconds, "unit": "s", "better": better},
            "quality": {"name": "top1", "value": 0.7 if LOW in self.faults else 0.9},
        }
        metrics["quality"]["better"] = "higher"
        rows = [{"case": k, "outcome": "passed", "metrics": [v]} for k, v in metrics.items()]
        return json.dumps({"results": rows}).encode()


@dataclass(frozen=True, eq=False)
class Commit:
    sha: str
    parent: "Commit | None"
    code: Code
    time: int

    def line(self):
        """Itself and its ancestors."""
        return [self, *(self.parent.line() if self.parent else ())]

    def merge_base(self, other):
        theirs = set(other.line())
        return next(each for each in self.line() if each in theirs)


class Remote:
    """Makes commits, in a real repository if it is given a folder for one."""

    def __init__(self, path, policy, stops_early):
        self.path, self.policy, self.stops_early = path, policy, stops_early
        self.times = count(1_700_000_000)
        if path:
            subprocess.run(["git", "init", "-q", "--bare", "-b", "main", path], check=True)

    def commit(self, parent, code, *refs):
        time = next(self.times)
        made = Commit(sha(time), parent, code, time)
        return replace(made, sha=self._import(made, refs)) if self.path else made

    def _import(self, commit, refs):
        report, log, exit_code = commit.code.unit(self.stops_early)
        files = {
            "unit.sh": f"{'cp report unit.xml' if report else ':'}; cat log; exit {exit_code}",
            "report": (report or b"").decode(),
            "log": log,
            "bench.json": commit.code.bench().decode(),
            **({"ulpgate.toml": self.policy} if self.policy else {}),
        }
        lines = [f"commit {refs[0]}", "mark :1", f"committer t <t> {commit.time} +0000", "data 0"]
        lines += [f"from {commit.parent.sha}"] if commit.parent else []
        for name, text in files.items():
            lines += [f"M 644 inline {name}", f"data {len(text)}", text]
        lines += ["", *(f"reset {ref}\nfrom :1" for ref in refs[1:]), "get-mark :1", ""]
        command = ["git", "-C", self.path, "fast-import", "--quiet", "--force"]
        done = subprocess.run(command, input="\n".join(lines), text=True, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()
