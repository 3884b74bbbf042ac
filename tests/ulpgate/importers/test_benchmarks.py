import pytest

from tests.ulpgate.importers import examples
from ulpgate import importers
from ulpgate.errors import InputError
from ulpgate.importers.units import normalise
from ulpgate.messages.results import Better


def figures(result):
    return {metric.name: metric.value for metric in result.metrics}


@pytest.mark.parametrize(
    ("format", "case", "judged", "others"),
    [
        (
            "migraphx-perf",
            "unet",
            ("latency", 0.004, "s", "lower"),
            {"throughput": 500, "latency_p95": 0.005},
        ),
        (
            "trtexec",
            "yolo",
            ("latency_median", 0.002, "s", "lower"),
            {"throughput": 480.5, "latency_min": 0.001},
        ),
        (
            "openvino",
            "benchmark_app",
            ("throughput", 800, "/s", "higher"),
            {"latency_median": 0.00075, "latency_min": None},
        ),
        (
            "ort-perf-test",
            "perf_test",
            ("latency_mean", 0.0075, "s", "lower"),
            {"latency_p99.9": 0.009, "peak_memory": 4096},
        ),
        ("mlperf", "SingleStream", ("latency_p90", 0.003, "s", "lower"), {"latency_mean": 0.002}),
        ("google-benchmark", "BM_a/8", ("real_time", 3e-6, "s", "lower"), {"cpu_time": 2e-6}),
        ("pytest-benchmark", "t.py::a", ("median", 0.002, "s", "lower"), {"mean": 0.003}),
        ("github-action-benchmark", "load", ("value", 0.07, "s", "lower"), {}),
        (
            "ort-csv",
            "bert/onnxruntime-cuda-fp16/b1_s32",
            ("latency_mean", 0.0025, "s", "lower"),
            {"throughput": 400},
        ),
        (
            "google-benchmark csv",
            "BM_a/8",
            ("real_time", 3e-6, "s", "lower"),
            {"cpu_time": 2e-6, "items_per_second": 4e6, "flops": 12, "iterations": None},
        ),
        (
            "google-benchmark console",
            "BM_a/8",
            ("real_time", 3e-6, "s", "lower"),
            {"cpu_time": 2e-6, "items_per_second": 4e6, "bytes_per_second": 2**21},
        ),
        *(
            (form, "./infer", ("median", 0.25, "s", "lower"), {"mean": 0.3})
            for form in ("hyperfine", "hyperfine csv")
        ),
        *(
            (form, "wee 1B Q8_0/tg32 @ d64", ("throughput", 41.5, "/s", "higher"), {})
            for form in ("llama-bench", "llama-bench csv", "llama-bench markdown")
        ),
        *(
            (form, "serve/concurrency=4", ("output_throughput", 512.5, "/s", "higher"), others)
            for form, others in (("vllm-bench", {}), ("vllm-bench console", {"ttft_p99": 0.08}))
        ),
        ("optimum-benchmark", "decode", ("latency_p50", 0.4, "s", "lower"), {"latency_mean": 0.5}),
        ("table", "unet", ("value", 0.0125, "s", "lower"), {}),
        ("ulpgate", "bert", ("top1", 76.1, "%", "higher"), {}),
    ],
)
def test_one_metric_is_judged_in_stored_units(read, format, case, judged, others):
    result = read(examples.FILES[format]).results[0]
    assert (result.case, result.outcome) == (case, "passed")
    assert [(m.name, m.value, m.unit, m.better) for m in result.metrics if m.gated] == [judged]
    assert {name: figures(result).get(name) for name in others} == others


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("µs", ("s", 1e-6)),
        ("ns/iter", ("s", 1e-9)),
        ("Megabytes", ("B", 1e6)),
        ("MiB/s", ("B/s", 2**20)),
        ("Mb/s", ("Mb/s", 1)),
        ("ops/ms", ("/s", 1000)),
        ("tokens per second", ("/s", 1)),
        ("FPS", ("/s", 1)),
        ("Percent", ("Percent", 1)),
    ],
)
def test_units(written, stored):
    assert normalise(written) == stored


def test_a_direction_is_never_guessed_in_silence(read):
    entries = [{"name": "a", "unit": "ms", "value": 1}, {"name": "b", "unit": "MB", "value": 1}]
    guessed, told = read(entries), read(entries, better=Better.HIGHER)
    assert [result.metrics[0].better for result in guessed.results] == ["lower", None]
    assert "taken to be" in guessed.notes[0] and "not judged" in guessed.notes[1]
    assert [result.metrics[0].better for result in told.results] == ["higher", "higher"]
    assert told.notes == ()


def test_every_bencher_measure_is_judged_and_built_in_ones_keep_their_direction(only):
    metrics = only(examples.BENCHER, better=Better.HIGHER).metrics
    assert [(m.value, m.better, m.gated) for m in metrics] == [
        (1.5e-6, "lower", True),
        (0, "higher", True),
    ]


def test_google_repetitions_give_their_median_and_no_case_for_an_aggregate(only):
    runs = [{"name": "a", "real_time": time} for time in (10, 90, 20)]
    runs += [{"name": "a_cv", "run_name": "a", "aggregate_name": "cv", "real_time": 0.5}]
    runs += [{"name": "a_stddev", "real_time": 4}, {"name": "b_BigO", "real_coefficient": 1}]
    assert figures(only({"benchmarks": runs})) == {"real_time": 2e-8}


NO_TIME = {"name": "latency", "value": 0, "unit": "ms"}


@pytest.mark.parametrize(
    ("content", "outcome"),
    [
        ({"benchmarks": [{"name": "a", "real_time": 0, "error_occurred": True}]}, "error"),
        ({"benchmarks": [{"name": "a", "real_time": 0, "skipped": True}]}, "skipped"),
        ({"benchmarks": [{"name": "a", "real_time": 0}]}, "error"),
        ({"benchmarks": [{"name": "a", "real_time": float("inf")}]}, "error"),
        ([{"name": "a", "unit": "ms", "value": float("nan")}], "error"),
        ([{"name": "a", "unit": "GiB", "value": 1e308}], "error"),
        ([{"name": "a", "unit": "ms", "value": 0}], "error"),
        ({"a": {"latency": {"value": -1}}}, "error"),
        ({"results": [{"case": "a", "outcome": "passed", "metrics": [NO_TIME]}]}, "error"),
        (examples.TRTEXEC.replace("PASSED", "FAILED"), "error"),
        (examples.TRTEXEC.splitlines()[0], "error"),
        (examples.TRTEXEC.splitlines()[-1], "skipped"),
        ("[Step 7/11] Loading the model to the device\n[ ERROR ] no device", "error"),
        ("Session creation time cost: 1 s\nAverage inference time cost: -nan ms", "error"),
        ("No warnings encountered during test.\n\nNo errors encountered during test.", "skipped"),
        ("1 ERROR encountered. See detailed log.", "error"),
    ],
)
def test_a_run_that_measured_nothing_is_no_pass_and_has_no_figure(only, content, outcome):
    result = only(content)
    assert (result.outcome, result.metrics) == (outcome, ())


def test_a_time_of_zero_beside_a_real_one_is_kept(only):
    result = only({"a": {"latency": {"value": 5e9}, "build-time": {"value": 0}}})
    assert (result.outcome, [metric.value for metric in result.metrics]) == ("passed", [5, 0])


def test_an_invalid_mlperf_run_fails_and_says_why(only):
    result = only(examples.MLPERF.replace("VALID", "INVALID").replace("Yes", "NO"))
    assert result.outcome == "failed"
    assert "Min duration" in result.cause.line
    assert not any(metric.gated for metric in result.metrics)


def test_older_layouts(only):
    trtexec = (
        "[I] Host Latency\n[I] min: 1 ms (end to end 2 ms)\n[I] max: 5 ms (end to end 6 ms)\n"
        "[I] mean: 3 ms (end to end 4 ms)\n[I] median: 2 ms (end to end 3 ms)\n"
        "[I] throughput: 0 qps\n"
    )
    assert list(figures(only(trtexec)).values()) == [0.001, 0.005, 0.003, 0.002]
    openvino = "Count: 5 iterations\nLatency: 20.00 ms\nThroughput: 50.00 FPS\n"
    assert figures(only(openvino)) == {"throughput": 50, "latency_median": 0.02}


def test_perf_tests_result_file_gives_the_mean_of_its_last_run(only):
    result = only("bert,0.9,10,50,0\nbert,0.25,20,50,0\nbert,0.75,20,50,1\n\nMin Latency: 0.25 s\n")
    assert (result.case, figures(result)) == ("bert", {"latency_mean": 0.5, "peak_memory": 20})


def test_runs_in_one_log_stay_apart(read):
    log = examples.TRTEXEC * 2 + examples.TRTEXEC.replace("yolo", "vit")
    assert [result.case for result in read(log).results] == ["yolo", "yolo#2", "vit"]


def test_logs_sent_together_are_named_by_their_files():
    log = examples.MLPERF.encode()
    report = importers.read([("/ci/7/bert/summary.txt", log), ("/ci/7/vit/summary.txt", log)])
    names = [result.case for result in report.results]
    assert names == ["bert-summary/SingleStream", "vit-summary/SingleStream"]


def test_an_appended_csv_gives_its_last_run_whatever_the_version(read):
    again = examples.ORT_CSV.replace("1.20.0", "1.21.0").replace("2.50", "2.00")
    report = read(examples.ORT_CSV + again)
    assert [result.metrics[0].value for result in report.results] == [0.002, 0.0064]
    assert "appended" in report.notes[0]


def test_qps_restores_the_digits_of_a_short_latency(read):
    report = read(examples.ORT_CSV.replace("400.00,2.50", "9600.00,0.10"))
    assert report.results[0].metrics[0].value == pytest.approx(1 / 9600)


def test_a_summary_csv_has_a_case_for_each_measured_shape(read):
    results = read("model_name,engine,b1_s8,b2_s8,b4\ngpt2,torch,1.50,,3.00\n").results
    assert {result.case: result.metrics[0].value for result in results} == {
        "gpt2/torch/b1_s8": 0.0015,
        "gpt2/torch/b4": 0.003,
    }


def test_a_spreadsheets_csv_reads_the_same(read):
    saved = examples.ORT_CSV.replace(",", ";").replace(".", ",").replace("1250,00", "1.250,00")
    header, rows = saved.split("\n", 1)
    assert read(f"Nightly run\n\n{header.upper()}\n{rows};;;\n") == read(examples.ORT_CSV)


def test_an_ambiguous_number_is_refused(read):
    with pytest.raises(InputError, match=r"line 3: qps: 1,250 may be 1250 or 1\.250"):
        read(examples.ORT_CSV.replace("1250.00", '"1,250"'))


@pytest.mark.parametrize(("code", "category"), [(139, "crash"), (1, "unknown"), (None, "unknown")])
def test_a_command_that_hyperfine_let_fail_is_an_error(only, code, category):
    timing = {"command": "a", "mean": 0.1, "exit_codes": [0, code], "parameters": {"n": "2"}}
    result = only({"results": [timing]})
    assert (result.case, result.outcome, result.cause.category) == ("a (n=2)", "error", category)


def test_an_old_multistream_run_is_judged_by_its_tail_per_query(only):
    result = only(
        "MLPerf Results Summary\nScenario : Multi Stream\nResult is : VALID\n"
        "Per-query latency:\n99.00 percentile latency (ns) : 7000000\n"
        "Per-sample latency:\n99.00 percentile latency (ns) : 6000000\n"
    )
    assert [(m.name, m.value, m.gated) for m in result.metrics] == [("latency_p99", 0.007, True)]
