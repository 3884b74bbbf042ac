"""Scores the step finder on real histories, beside Apache Otava if a Python that has it is given.

The file has a JSON object a line, each with the `values` of one series. The steadier series are
cut into stretches, and each stretch is searched three ways: with a step of 10% put in, as it is,
and shuffled, which keeps its noise and leaves no true step.
"""

import argparse
import json
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np

from ulpgate.stats.change_points import steps

STRETCH, CLEAR_OF_ENDS, NEAR = 100, 10, 2
STEP = 1.1

OTAVA = """
import json, sys
from otava.analysis import compute_change_points
series, magnitude = json.load(sys.stdin), float(sys.argv[1])
found = [compute_change_points(each, 50, 0.001, magnitude)[0] for each in series]
print(json.dumps([[int(point.index) for point in points] for points in found]))
"""

Batch = list[list[float]]


def steady_stretches(path: Path, steady: float) -> Batch:
    series = [json.loads(line)["values"] for line in path.read_text().splitlines()]
    return [
        values[start : start + STRETCH]
        for values in series
        if np.median(np.abs(np.diff(np.log(values)))) <= steady / 100
        for start in range(0, len(values) - STRETCH + 1, STRETCH)
    ]


def ours(batch: Batch) -> list[list[int]]:
    return [[step.index for step in steps(values)] for values in batch]


def otava(python: str, magnitude: float, batch: Batch) -> list[list[int]]:
    command = [python, "-c", OTAVA, str(magnitude)]
    return json.loads(subprocess.check_output(command, input=json.dumps(batch), text=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("series", type=Path)
    parser.add_argument("--otava", metavar="PYTHON", help="a Python that has apache-otava")
    parser.add_argument(
        "--steady", type=float, default=2, help="a series' largest median move a commit, in percent"
    )
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    random = np.random.default_rng(args.seed)
    untouched = steady_stretches(args.series, args.steady)
    places = random.integers(CLEAR_OF_ENDS, STRETCH - CLEAR_OF_ENDS, len(untouched))
    injected = (untouched * np.where(np.arange(STRETCH) < places[:, None], 1, STEP)).tolist()
    shuffled = random.permuted(untouched, axis=1).tolist()

    finders = {"ulpgate": ours}
    if args.otava:
        finders["Otava"] = partial(otava, args.otava, 0)
        finders["Otava, 2% or more"] = partial(otava, args.otava, 0.02)
    print(f"{len(untouched)} stretches of {STRETCH} commits")
    for name, find in finders.items():
        began = time.monotonic()
        placed = [
            any(abs(index - place) <= NEAR for index in found)
            for found, place in zip(find(injected), places, strict=True)
        ]
        false, as_is = (sum(map(len, find(batch))) for batch in (shuffled, untouched))
        print(
            f"{name}: {np.mean(placed):.1%} placed within {NEAR} commits; {false} false steps when "
            f"shuffled; {as_is} steps as they are; {time.monotonic() - began:.1f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
