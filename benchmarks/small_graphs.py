"""Runs one side of the generated or conformance suite, and judges saved sides against each other.

Usage: python -m benchmarks.small_graphs run SUITE RESULTS.json [KEY=VALUE ...]
       python -m benchmarks.small_graphs judge SUITE BASE.json HEAD.json ...

The keys are `python`, `runtime`, `provider`, `optimization`, `cases`, and `only`, a file of cases'
names. Memory is the peak sum of the proportional set sizes of all its processes.
"""

import contextlib
import os
import sys
import threading
import time
from collections import Counter
from pathlib import Path

from pydantic import TypeAdapter

from ulpgate.config.sections import ConformanceSuite, Environment, GeneratedSuite, Target
from ulpgate.judge.baseline import Baseline
from ulpgate.judge.suite import SuiteResults
from ulpgate.judge.verdicts import judge
from ulpgate.messages.results import ONE_PROCESS, SUMMARY, CaseResult, family_of
from workers.checks.assignment import Assignment
from workers.host.workspace import Workspace
from workers.suites.registry import module_for

SUITES = {"generated": GeneratedSuite, "conformance": ConformanceSuite}
RESULTS = TypeAdapter(list[CaseResult])


def memory(pid):
    with contextlib.suppress(OSError, IndexError):
        own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        return own + sum(memory(child) for file in lists for child in file.read_text().split())
    return 0


def run(suite, file, *pairs):
    keys = dict(pair.split("=", 1) for pair in pairs)
    workspace = Workspace(Path.cwd(), environment=Environment(python=keys.pop("python", "")))
    settings = SUITES[suite](cases=keys.pop("cases", "*").split())
    only = frozenset(Path(keys.pop("only")).read_text().splitlines()) if "only" in keys else None
    options = {"optimization": keys.pop("optimization")} if "optimization" in keys else {}
    assignment, sizes = Assignment(Target(**keys, options=options), workspace, only=only), []

    def sample():
        while True:
            sizes.append(memory(os.getpid()))
            time.sleep(2)

    threading.Thread(target=sample, daemon=True).start()
    start = time.monotonic()
    results = [result for _, result in module_for(settings).run(settings, assignment)]
    Path(file).write_bytes(RESULTS.dump_json(results, exclude_defaults=True))
    outcomes = Counter(str(it.outcome) for it in results if it.case not in (SUMMARY, ONE_PROCESS))
    print(
        f"{file}: {dict(outcomes)} in {time.monotonic() - start:.0f} s,",
        f"{sum(os.times()[:4]):.0f} s of CPU, {max(sizes) / 1024:.0f} MiB",
    )


def judge_sides(suite, base_file, *head_files):
    def read(file):
        return {each.case: [each] for each in RESULTS.validate_json(Path(file).read_bytes())}

    base = Baseline(read(base_file))
    for file in head_files:
        verdict = judge([SuiteResults(suite, "", SUITES[suite](), head=read(file), base=base)])
        print(f"{file}: {verdict.state}. {verdict.reason}")
        groups = {}
        for finding in (each for each in verdict.findings if each.holds):
            groups.setdefault(finding.group, []).append(finding)
        for first, *others in groups.values():
            print(f"  {first.kind} {family_of(first.name)} × {len(others) + 1}:", end=" ")
            print(first.name, first.summary[:160])


if __name__ == "__main__":
    {"run": run, "judge": judge_sides}[sys.argv[1]](*sys.argv[2:])
