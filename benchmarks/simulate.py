"""Plays many seeded histories against the site, as tests/simulation plays a few.

    python benchmarks/simulate.py --steps 100000
    python benchmarks/simulate.py --fault all      # puts known faults back, one at a time

It prints each violation with its seed, which `--seed N --steps 1` plays again.
"""

import argparse
import gc
import logging
import os
import sys
import time
from collections import Counter
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import django

STEPS_IN_HISTORY = 250


def faults():
    """By name, what to replace and with what."""
    from dashboard.api import uploads
    from dashboard.gate import usual_suites
    from dashboard.results import packing
    from ulpgate.judge import attempts
    from ulpgate.judge.baseline import Baseline, Excuse

    key, pack, excuse = uploads._key, packing.pack, Baseline.excuse

    def excusing(also):
        def replaced(self, name, failure):
            found = excuse(self, name, failure)
            return (Excuse.GRANTED, "") if found[0] is also else found

        return {"ulpgate.judge.baseline.Baseline.excuse": replaced}

    def bases_suites(trial):
        return {pair for each in usual_suites._recent_uploads(trial)[-1:] for pair in each.arrivals}

    def every_split(runs):
        splits = {run.parts for run in runs}
        return "part" * any(attempts._absent(runs, parts) for parts in splits)

    return {
        "nothing ran, on both sides": excusing(Excuse.UNTESTED)
        | {
            "ulpgate.judge.absences.nothing_tested": lambda _: None,
            "dashboard.results.branch.BranchReader.usual_run": lambda _: None,
        },
        "a stopped run's tests are removed": {
            "ulpgate.judge.absences._unreached": lambda _: lambda _: False,
            "ulpgate.importers.reach.stops_early": lambda _: False,
        },
        "only base's suites are required": {"dashboard.gate.usual_suites.for_trial": bases_suites},
        "a second file under one run is dropped": {
            "dashboard.api.uploads._key": lambda files, given: given.run or key(files, given)
        },
        "one timeout of base excuses a hang": {
            "ulpgate.messages.results.Cause.is_distinctive": True
        },
        "a substitute base excuses": excusing(Excuse.NOT_THE_BASE),
        "a dropped base is kept": {"dashboard.jobs.outdated_plans.replan": lambda *_: None},
        "a late upload becomes the head": {
            "dashboard.jobs.pull_heads._is_newer": lambda *_: None,
            "dashboard.jobs.pull_heads.correct": lambda *_: None,
        },
        "a change redefines a metric": {
            "dashboard.results.packing.pack": lambda *given, may_redefine: pack(*given, True)
        },
        "ten times slower is a suspect": {"ulpgate.judge.benchmarks._waits": lambda *_: False},
        "top-1 is judged as a timing": {"ulpgate.judge.benchmarks.is_timing": lambda *_: True},
        "a machine's fault is never cleared": {
            "ulpgate.judge.attempts._is_cleared": lambda *_: False
        },
        "an abandoned split is awaited": {"ulpgate.judge.awaiting.absent_parts": every_split},
    }


class Clock(datetime):
    ahead = timedelta()

    @classmethod
    def now(cls, tz=None):
        return datetime.now(tz) + cls.ahead


def violation(seed, states):
    from django.db import transaction
    from django.test import override_settings

    from dashboard.results import matrix
    from tests.simulation.history import ViolationError, play

    Clock.ahead, matrix._recent = timedelta(), matrix._Recent()  # Ids are used again.
    with TemporaryDirectory() as folder, override_settings(HOME=Path(folder)), transaction.atomic():
        os.environ["ULPGATE_CACHE"] = f"{folder}/cache"
        try:
            states.update(play(seed, STEPS_IN_HISTORY, Path(folder), Clock).states)
        except ViolationError as error:
            return f"seed {seed}: {error}"
        finally:
            transaction.set_rollback(True)
    return None


def main(arguments):
    seeds = range(arguments.seed, arguments.seed + -(-arguments.steps // STEPS_IN_HISTORY))
    states, began = Counter(), time.monotonic()
    if not arguments.fault:
        found = 0
        for text in filter(None, (violation(seed, states) for seed in seeds)):
            found += 1
            print(text, end="\n\n", flush=True)
        took, steps = time.monotonic() - began, len(seeds) * STEPS_IN_HISTORY
        print(f"{steps:,} steps in {took:.0f} s, {found} violations. Verdicts seen: {dict(states)}")
        return found
    for name, replacements in faults().items():
        if arguments.fault == "all" or arguments.fault in name:
            with ExitStack() as stack:
                for place, replacement in replacements.items():
                    stack.enter_context(patch(place, replacement))
                text = next(filter(None, (violation(seed, states) for seed in seeds)), "not found")
            print(f"{name}: {text.splitlines()[0]}", flush=True)
    return 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0, help="that of the first history")
    parser.add_argument("--fault", help="`all`, or part of one's name")
    sys.path.insert(0, str(Path(__file__).parents[1]))
    with TemporaryDirectory() as home, patch("django.utils.timezone.datetime", Clock):
        os.environ.update(ULPGATE_HOME=home, DJANGO_SETTINGS_MODULE="dashboard.settings")
        os.environ.pop("DATABASE_URL", None)
        django.setup()
        from django.core.management import call_command
        from django.test.utils import setup_test_environment

        setup_test_environment()
        logging.disable(logging.WARNING)  # Cancelled jobs' reports are refused, as they should be.
        call_command("migrate", verbosity=0)
        gc.freeze()
        gc.set_threshold(50_000)
        sys.exit(bool(main(parser.parse_args())))
