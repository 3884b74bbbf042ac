"""llama-bench and vllm bench."""

import json

import pytest

from tests.ulpgate.importers.examples import LLAMA, LLAMA_MARKDOWN, VLLM, VLLM_CONSOLE
from ulpgate import importers


def lines(*runs):
    return "\n".join(map(json.dumps, runs))


def judged(result):
    return {metric.name: metric.value for metric in result.metrics if metric.gated}


def test_llama_cases_are_named_by_the_settings_that_tell_them_apart(read):
    runs = [LLAMA | {"flash_attn": on, "n_threads": 8, "test_time": on} for on in (False, True)]
    mixed = LLAMA | {"model_type": "big", "n_prompt": 8, "n_depth": 0, "n_threads": 2}
    assert [result.case for result in read(lines(*runs, mixed)).results] == [
        "wee 1B Q8_0/fa=0/tg32 @ d64",
        "wee 1B Q8_0/fa=1/tg32 @ d64",
        "big/pp8+tg32",
    ]


def test_llama_rows_that_differ_in_an_unknown_setting_stay_apart(read):
    results = read([LLAMA | {"novel": 1}, LLAMA | {"novel": 2, "avg_ts": 3}]).results
    assert [judged(result) for result in results] == [{"throughput": 41.5}, {"throughput": 3}]


def test_an_earlier_llama_build_cannot_stand_in_for_this_one(read):
    upload = read(lines(LLAMA | {"build_commit": "a"}, LLAMA | {"build_commit": "b", "avg_ts": 3}))
    assert [judged(result) for result in upload.results] == [{"throughput": 3}]
    assert "only the last build counts" in upload.notes[0]


def test_a_llama_run_that_died_keeps_its_rows_and_its_cause(read):
    table = LLAMA_MARKDOWN.partition("\nbuild")[0]
    timed, run = read(f"{table}CUDA error: out of memory\n", exit_code=134).results
    assert (timed.outcome, run.cause.category) == ("passed", "out_of_memory")


def test_a_server_at_a_fixed_rate_is_judged_by_its_latencies_too(only):
    times = {"mean_ttft_ms": 9, "median_ttft_ms": 8, "mean_tpot_ms": 2, "median_itl_ms": 1}
    result = only(VLLM | times | {"model_id": "org/wee", "request_rate": 2.0})
    assert result.case == "org/wee/serve/rate=2,concurrency=4"
    assert judged(result) == {"output_throughput": 512.5, "ttft_median": 0.008, "tpot_mean": 0.002}


@pytest.mark.parametrize(
    "content",
    [
        VLLM | {"completed": 7, "failed": 3},
        VLLM | {"completed": 7},
        VLLM_CONSOLE.replace("10\n", "7\nFailed requests:      3\n"),
    ],
)
def test_failed_requests_are_an_error(only, content):
    result = only(content)
    assert (result.outcome, result.cause.line) == ("error", "3 of 10 requests failed")


def test_vllm_latency_and_throughput(only):
    latency = only({"avg_latency": 1.5, "latencies": [1, 2], "percentiles": {"50": 1.4}})
    assert (latency.case, judged(latency)) == ("latency", {"latency_mean": 1.5})
    rates = only({"elapsed_time": 2, "requests_per_second": 5, "tokens_per_second": 640})
    assert (rates.case, judged(rates)) == ("throughput", {"tokens_per_second": 640})


def test_the_time_in_a_vllm_files_name_is_no_part_of_its_cases():
    def cases(stamp):
        files = [(f"{name}-{stamp}.json", json.dumps(VLLM).encode()) for name in ("tp1", "tp2")]
        return {result.case for result in importers.read(files).results}

    assert len(cases("20260105-100000") | cases("20260106-113000")) == 2


def test_a_load_that_is_printed_above_its_summary_names_that_run(read):
    summary = "= Serving Benchmark Result =\nOutput token throughput (tok/s): 9\n" + "=" * 50
    log = "".join(f"Maximum request concurrency: {n}\n{summary}\n" for n in (1, 2, 4))
    assert [result.case for result in read(log).results] == [
        f"serve/concurrency={n}" for n in (1, 2, 4)
    ]
