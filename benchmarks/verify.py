"""Runs the verify suite on one target, and prints its time and how near each type is to its limit.

python benchmarks/verify.py ['{"provider": "webgpu"}']
"""

import os
import sys
import time
from collections import Counter
from pathlib import Path
from typing import get_args

from ulpgate.config.sections import DType, Target, VerifySuite
from ulpgate.messages.results import Fingerprint, Outcome
from workers.checks.assignment import Assignment
from workers.host import fingerprint
from workers.host.workspace import Workspace
from workers.suites import verify


def main(written: str = "{}") -> None:
    here, hardware = Workspace(Path.cwd()), fingerprint.hardware()
    assignment = Assignment(
        Target.model_validate_json(written),
        here,
        base_root=here.root,
        fingerprint=Fingerprint(hardware=hardware),
    )
    print(hardware, fingerprint.software(here), sep="\n")

    start, cpu_start = time.monotonic(), sum(os.times()[:4])
    results = [result for _, result in verify.run(VerifySuite(dtypes=get_args(DType)), assignment)]
    print(f"{time.monotonic() - start:.1f} s, {sum(os.times()[:4]) - cpu_start:.1f} s of CPU")

    for dtype in get_args(DType):
        ours = [result for result in results if result.case.endswith(f"_{dtype}")]
        used = [result.metrics[0].value for result in ours if result.outcome is Outcome.PASSED]
        outcomes = dict(Counter(result.outcome.value for result in ours))
        print(f"{dtype}: {outcomes}; a pass used at most {max(used, default=0):.2f} of its limit")
    for result in results:
        if result.cause and result.outcome.is_failure:
            print(f"{result.case}: {result.cause.summary}")


if __name__ == "__main__":
    main(*sys.argv[1:])
