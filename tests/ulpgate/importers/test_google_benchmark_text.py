"""Google Benchmark's CSV and console output, which leave unsaid much that its JSON states."""

import pytest

from tests.ulpgate.importers.examples import GOOGLE_CONSOLE, GOOGLE_CSV
from ulpgate.importers import RUN_CASE

CSV = (
    GOOGLE_CSV
    + """"reduce_mean",50,7,7,ns,,,,,,
"reduce_stddev",40,9,9,ns,,,,,,
"pad<int, 2>_mean",3,20,20,ns,,,,,,
"pad<int, 2>_median",3,21,21,ns,,,,,,
"pad<int, 2>_stddev",3,1,1,ns,,,,,,
"pad<int, 2>_cv",3,0.05,0.05,,,,,,,
"pad<int, 2>_max",3,90,90,ns,,,,,,
"sort_BigO",,4.1,4.1,NlgN,,,,,,
"gemm",,,,,,,,true,"hipErrorOutOfMemory"
"amx",,,,,,,,false,"no AMX"
"""
)
CONSOLE = (
    GOOGLE_CONSOLE
    + """reduce_mean          7.00 ns         7.00 ns           50
reduce_stddev        9.00 ns         9.00 ns           40
a kernel's own remark
pad<int, 2>_mean     20.0 ns         20.0 ns            3
pad<int, 2>_median   21.0 ns         21.0 ns            3
pad<int, 2>_stddev   0.000 ns       0.000 ns            3
pad<int, 2>_cv       5.00 %          5.00 %             3
pad<int, 2>_max      90.0 ns         90.0 ns            3
sort_BigO            4.10 NlgN       4.10 NlgN
gemm           ERROR OCCURRED: 'hipErrorOutOfMemory'
amx            SKIPPED: 'no AMX'
"""
)
IN_CI = "".join(f"2026-01-05T10:00:00.1234567Z {line}" for line in CONSOLE.splitlines(True))


@pytest.mark.parametrize("text", [CSV, CONSOLE, IN_CI], ids=["csv", "console", "in CI"])
def test_statistics_errors_and_skips_are_told_from_timings(read, text):
    found = {
        result.case: result.metrics[0].value if result.metrics else result.outcome
        for result in read(text).results
    }
    assert found == {
        "BM_a/8": 3e-6,
        "reduce_mean": 7e-9,
        "reduce_stddev": 9e-9,
        "pad<int, 2>": 21e-9,
        "gemm": "error",
        "amx": "skipped",
    }


def test_a_time_that_the_console_rounds_away_is_not_judged(read):
    upload = read(f"{GOOGLE_CONSOLE}b  0.000 ms  0.000 ms  9\nc  0.002 ms  0.002 ms  9\n")
    assert [result.outcome for result in upload.results] == ["passed", "skipped", "passed"]
    assert "fewer than three digits" in upload.notes[0]


@pytest.mark.parametrize("text", [CSV, CONSOLE], ids=["csv", "console"])
def test_a_crash_after_the_last_row_keeps_its_cause(read, text):
    last = read(f"{text}free(): invalid pointer\n", exit_code=134).results[-1]
    assert (last.case, last.outcome) == (RUN_CASE, "error")
    assert last.cause.line
