"""A small, valid file in every format."""

import json

JUNIT = """<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="ops">
<testcase classname="ops" name="add" time="0.25"/>
<testcase classname="ops" name="café"><failure message="expected 3 got 4"/></testcase>
<testcase classname="ops" name="gemm"><skipped message="no GPU"/></testcase>
</testsuite></testsuites>
"""
COBERTURA = """<?xml version="1.0"?>
<!DOCTYPE coverage SYSTEM "coverage-04.dtd">
<coverage lines-valid="99"><packages><package><classes>
<class filename="src/a.py">
<methods><method><lines><line number="9" hits="1"/></lines></method></methods>
<lines><line number="1" hits="2"/><line number="2" hits="0"/><line number="3" hits="0"/></lines>
</class>
<class filename="src/a.py"><lines><line number="2" hits="1"/></lines></class>
</classes></package></packages></coverage>
"""
LCOV = "TN:\nSF:src/a.c\nDA:1,5000000000\nDA:2,0,abc\nDA:3,-1\nLF:77\nend_of_record\n"
ORT_CSV = """\
engine,version,device,precision,model_name,batch_size,sequence_length,QPS,average_latency_ms
onnxruntime,1.20.0,cuda,fp16,bert,1,32,400.00,2.50
onnxruntime,1.20.0,cuda,fp16,bert,8,32,1250.00,6.40
"""
MIGRAPHX_TEST = """[   RUN    ] add<2, float>
[ COMPLETE ] add<2, float> (12.5ms)
[   RUN    ] sum<half>
2026-01-05 08:00:00.000001 [ERROR] [verify_args.cpp:52] FAILED: gpu
2026-01-05 08:00:00.000002 [ERROR] [verify_args.cpp:53] RMS Error: 0.25
2026-01-05 08:00:00.000003 [ERROR] [verify_args.cpp:66] Max diff: 8
[  FAILED  ] sum<half> (1.5e+06ms): Test failure
[   RUN    ] dot<ns::fp8>
[ SKIPPED  ] dot<ns::fp8>: needs fp8
[==========] 3 tests ran
[ SKIPPED  ] 1 tests skipped
[ SKIPPED  ] dot<ns::fp8>: needs fp8
[  FAILED  ] 1 tests failed
[  FAILED  ] sum<half>
"""
MIGRAPHX_PERF = """Reading: /models/unet.onnx
Batch size: 2
Rate: 500 inferences/sec
Total time: 4ms (Min: 3.5ms, Max: 6ms, Mean: 4.1ms, Median: 3.9ms)
Percentiles (90%, 95%, 99%): (4.5ms, 5ms, 5.5ms)
Total instructions time: 4.2ms
"""
TRTEXEC = """&&&& RUNNING TensorRT.trtexec [TensorRT v100300] # trtexec --onnx=/m/yolo.onnx
[01/05/2026-08:00:00] [I] === Performance summary ===
[01/05/2026-08:00:00] [I] Throughput: 480.5 qps
[01/05/2026-08:00:00] [I] Latency: min = 1 ms, median = 2 ms, percentile(99%) = 3 ms
[01/05/2026-08:00:00] [I] H2D Latency: min = 0.1 ms, median = 0.2 ms
&&&& PASSED TensorRT.trtexec [TensorRT v100300] # trtexec --onnx=/m/yolo.onnx
"""
OPENVINO = """[Step 11/11] Dumping statistics report
[ INFO ] Count:   10 iterations
[ INFO ] Latency:
[ INFO ]    Median:   750.00 us
[ INFO ]    Average:  1.25 ms
[ INFO ] Latency for each data shape group:
[ INFO ]    Min:   1.00 us
[ INFO ] Throughput:   800.00 FPS
"""
ORT_PERF_TEST = """Session creation time cost: 0.5 s
Average inference time cost total: 7.5 ms
Peak working set size: 4096 bytes
P999 Latency: 9e-03 s
"""
MLPERF = """MLPerf Results Summary
Scenario : Single Stream
90th percentile latency (ns) : 3000000
Result is : VALID
  Min duration satisfied : Yes
Mean latency (ns)               : 2000000
90.00 percentile latency (ns)   : 3000000
"""
GOOGLE = {"benchmarks": [{"name": "BM_a/8", "real_time": 3, "cpu_time": 2, "time_unit": "us"}]}
PYTEST = {"benchmarks": [{"fullname": "t.py::a", "stats": {"median": 0.002, "mean": 0.003}}]}
BENCHER = {"parse": {"latency": {"value": 1500}, "Widgets": {"value": 0}}}
ACTION = [{"name": "load", "unit": "ms", "value": 70, "range": "± 3"}]
NATIVE = {
    "results": [
        {
            "case": "bert",
            "outcome": "passed",
            "metrics": [{"name": "top1", "value": 76.1, "unit": "%", "better": "higher"}],
        }
    ]
}
GOOGLE_CSV = """Running ./kernels
name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,\
error_occurred,error_message,"flops"
"BM_a/8",1000,3,2,us,,4e+06,"a, b",,,12
"""
GOOGLE_CONSOLE = """---------------------------------------------------------
Benchmark           Time             CPU   Iterations UserCounters...
---------------------------------------------------------
BM_a/8           3.00 us         2.00 us         1000 bytes_per_second=2Mi/s items_per_second=4M/s
"""
HYPERFINE = {"results": [{"command": "./infer", "mean": 0.3, "median": 0.25, "exit_codes": [0, 0]}]}
HYPERFINE_CSV = (
    "command,mean,stddev,median,user,system,min,max\n./infer,0.3,0.1,0.25,0.2,0,0.2,0.5\n"
)
LLAMA = {"model_type": "wee 1B Q8_0", "n_prompt": 0, "n_gen": 32, "n_depth": 64, "avg_ts": 41.5}
LLAMA_CSV = 'model_type,n_prompt,n_gen,n_depth,avg_ts\n"wee 1B Q8_0","0","32","64","41.500000"\n'
LLAMA_MARKDOWN = """| model       |     size | backend |       test |          t/s |
| ----------- | -------: | ------- | ---------: | -----------: |
| wee 1B Q8_0 | 1.05 GiB | CPU     | tg32 @ d64 | 41.50 ± 0.21 |

build: 0a1b2c3 (7)
"""
VLLM = {
    "num_prompts": 10,
    "request_rate": "inf",
    "max_concurrency": 4,
    "completed": 10,
    "output_throughput": 512.5,
}
VLLM_CONSOLE = """============ Serving Benchmark Result ============
Successful requests:                     10
Maximum request concurrency:             4
Peak output token throughput (tok/s):    900.00
Output token throughput (tok/s):         512.50
P99 TTFT (ms):                           80.00
==================================================
"""
OPTIMUM = {"decode": {"latency": {"unit": "s", "mean": 0.5, "p50": 0.4}, "energy": None}}
TABLE = "name,value,unit\nunet,12.5,ms\n"

LM_EVAL = {"results": {"quiz": {"alias": "quiz", "acc,none": 0.75, "acc_stderr,none": 0.01}}}
LM_EVAL_TABLE = """\
hf (pretrained=wee), limit: None, batch_size: 8
|   Tasks   |Version|   Filter   |n-shot|    Metric     |   | Value |   |Stderr|
|-----------|------:|------------|-----:|---------------|---|------:|---|------|
|exams      |      2|none        |      |acc            |↑  | 0.5500|±  |0.0100|
| - stem    |      2|none        |      |acc            |↑  | 0.5000|±  |0.0200|
|  - algebra|      1|none        |     0|acc            |↑  | 0.2500|±  |0.0400|
|sums       |      3|loose       |     5|exact_match    |↑  | 0.7100|±  |0.0125|
|           |       |strict-match|     5|exact_match    |↑  | 0.7000|±  |0.0126|
|prose      |      2|none        |     0|perplexity     |↓  |12.5000|±  |   N/A|

|Groups|Version|Filter|n-shot|Metric|   |Value |   |Stderr|
|------|------:|------|------|------|---|-----:|---|-----:|
|exams |      2|none  |      |acc   |↑  |0.5500|±  |0.0100|
"""

FILES = {
    "junit": JUNIT,
    "cobertura": COBERTURA,
    "lcov": LCOV,
    "ort-csv": ORT_CSV,
    "migraphx-test": MIGRAPHX_TEST,
    "migraphx-accuracy": "PASSED: MIGraphX meets tolerance\n",
    "migraphx-perf": MIGRAPHX_PERF,
    "trtexec": TRTEXEC,
    "openvino": OPENVINO,
    "ort-perf-test": ORT_PERF_TEST,
    "mlperf": MLPERF,
    "google-benchmark": json.dumps(GOOGLE, indent=1),
    "pytest-benchmark": json.dumps(PYTEST, indent=1),
    "bencher": json.dumps(BENCHER, indent=1),
    "github-action-benchmark": json.dumps(ACTION, indent=1),
    "ulpgate": json.dumps(NATIVE, indent=1),
    "google-benchmark csv": GOOGLE_CSV,
    "google-benchmark console": GOOGLE_CONSOLE,
    "hyperfine": json.dumps(HYPERFINE, indent=1),
    "hyperfine csv": HYPERFINE_CSV,
    "llama-bench": json.dumps([LLAMA], indent=1),
    "llama-bench logged": f"ggml: found 1 device\n{json.dumps({'build_commit': 'a'} | LLAMA)}\n",
    "llama-bench csv": LLAMA_CSV,
    "llama-bench markdown": LLAMA_MARKDOWN,
    "vllm-bench": json.dumps(VLLM),
    "vllm-bench console": VLLM_CONSOLE,
    "optimum-benchmark": json.dumps(OPTIMUM, indent=1),
    "lm-eval": json.dumps(LM_EVAL, indent=1),
    "lm-eval table": LM_EVAL_TABLE,
    "table": TABLE,
}
"""By the format's name, and after it the form, where a tool has several."""
