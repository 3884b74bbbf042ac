"""Puts the history rule behind a pipe, to score it on simulated pull requests.

Reads a JSON object a line, from a file or standard input:
    {"id", "benchmarks": [{"history": [...], "value", "rerun", "lower_is_better"}, ...]}
and prints {"id", "regressions": [the benchmarks that would block]} for each. As in CI, the second
run is looked at only if the first leaves a suspect. Without one, it judges as `slower = "once"`.
With --held it lists the benchmarks whose first run holds the verdict for a second one.
"""

import argparse
import fileinput
import json
from typing import Any

from ulpgate.config.sections import UploadSuite
from ulpgate.messages.results import Better
from ulpgate.stats.history import Judgement, Series, SeriesState, judge_timings

MIN_EFFECT = UploadSuite().min_effect / 100


def judged(benchmarks: list[dict[str, Any]], *runs: str, once: bool = False) -> list[Judgement]:
    suite = [
        Series(
            benchmark["history"],
            [benchmark[run] for run in runs],
            Better.LOWER if benchmark["lower_is_better"] else Better.HIGHER,
        )
        for benchmark in benchmarks
    ]
    return judge_timings(suite, MIN_EFFECT, once=once)


def regressions(benchmarks: list[dict[str, Any]]) -> list[int]:
    can_rerun = all("rerun" in benchmark for benchmark in benchmarks)
    found = judged(benchmarks, "value", once=not can_rerun)
    if any(each.state is SeriesState.SUSPECT for each in found):
        found = judged(benchmarks, "value", "rerun")
    return [index for index, each in enumerate(found) if each.state is SeriesState.SLOWER]


def held(benchmarks: list[dict[str, Any]]) -> list[int]:
    return [index for index, each in enumerate(judged(benchmarks, "value")) if each.is_gross]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*")
    parser.add_argument("--held", action="store_true")
    arguments = parser.parse_args()
    rule = held if arguments.held else regressions
    with fileinput.input(arguments.files) as lines:
        for pull in map(json.loads, lines):
            print(json.dumps({"id": pull["id"], "regressions": rule(pull["benchmarks"])}))
