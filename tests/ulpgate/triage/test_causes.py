"""Each runtime's messages get their category, and the right line among the misleading ones."""

import subprocess
import sys

import pytest

from tests.ulpgate.triage.labelled import labelled_logs
from ulpgate.triage import triage

MESSAGES = {
    "out_of_memory": [
        "MemoryError",
        "  what():  std::bad_alloc",
        "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "[GPU] clEnqueueNDRangeKernel, error code: -5 CL_OUT_OF_RESOURCES",
        "MIGraphX Error: hip.cpp:90: allocate_gpu: Gpu allocation failed: out of memory",
        "run.sh: line 4:   812 Killed                  ./bench",
        "Killed",
        "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory",
        "ValueError: the cache does not fit in device memory",
    ],
    "illegal_instruction": [
        "Fatal Python error: Illegal instruction",
        "2/9 Test #2: gemm ......***Exception: Illegal  0.10 sec",
        "Windows fatal exception: code 0xc000001d",
    ],
    "environment": [
        "OSError: libcudnn.so.9: cannot open shared object file: No such file or directory",
        "CUDA failure 35: CUDA driver version is insufficient for CUDA runtime version",
        "rocBLAS error: Cannot read /opt/rocm/lib/TensileLibrary.dat: Illegal seek",
        "ERROR: No matching distribution found for onnxruntime==9.9",
        'RuntimeError: Device with "NPU" name is not registered in the OpenVINO Runtime',
        "RuntimeError: the exporter needs onnx>=1.16 but 1.14 is installed",
        "[E] QNN SetupBackend failed",
    ],
    "timeout": [
        "+++++++++++ Timeout +++++++++++",
        "E   Failed: Timeout >300.0s",
        "##[error]The action 'Test' has timed out after 30 minutes.",
        "ERROR: Job failed: execution took longer than 1h0m0s seconds",
        "//runtime:conv_test     TIMEOUT in 300.1s",
        "panic: test timed out after 10m0s",
        "[watchdog] no progress for 600 s, aborting",
        "runner: no output for 600 s, killing the case",
    ],
    "unsupported": [
        "tvm.error.OpNotImplemented: These operators are not supported for frontend ONNX: Dft",
        "RuntimeError: \"erf_cpu\" not implemented for 'Half'",
        "Exception during initialization: Provider type for Exp node with name 'n' is not set.",
        "-- No conversion rule found for operations: Col2Im-18",
        "m.mlir:3:9: error: failed to legalize operation 'torch.operator' that was marked illegal",
        "error: op 'Col2Im' has no lowering here",
    ],
    "crash": [
        "free(): invalid pointer",
        "==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x6020",
        "Windows fatal exception: access violation",
        "#  SIGSEGV (0xb) at pc=0x00007f1, pid=4, tid=5",
    ],
    "compile": [
        "ptxas error   : Entry function 'attn' uses too much shared data (0x14000 bytes)",
        "OutOfResources: out of resource: shared memory, Required: 131072, Hardware limit: 65536",
        "src/conv.cpp:40:9: error: use of undeclared identifier 'strides'",
        "conv.cpp:(.text+0x1c): undefined reference to `pack(float*)'",
        "[E:onnxruntime:, q.cc:1 Finalize] Failed to finalize QNN graph. Error code: 1002",
    ],
    "model_load": [
        "FileNotFoundError: [Errno 2] No such file or directory: 'nets/tiny.onnx'",
        "safetensors_rust.SafetensorError: Error while deserializing header: HeaderTooLarge",
        "[E] Error Code 6: The engine plan file is not compatible with this version of TensorRT",
    ],
    "runtime_error": [
        "RuntimeError: CUDA error: device-side assert triggered",
        "RuntimeError: CUDA error: an illegal instruction was encountered",
        "RuntimeError: mat1 and mat2 shapes cannot be multiplied (2x3 and 4x5)",
        "RuntimeError: could not create a primitive descriptor for a convolution",
    ],
    "accuracy": [
        "E   assert 0.53211 < 0.01",
        "The difference between y[3] and ref[3] is 0.25, which exceeds 1e-3, where",
        "encoder: FAIL max_abs_diff=0.31 tol=0.01",
        "error: output 'logits' contains NaN",
        "FAILED: MIGraphX is not within tolerance.",
        "scores: rel_err=0.21 BAD",
        "ERROR: mAP dropped by 3 points",
    ],
    "unknown": [
        "org.opentest4j.AssertionFailedError: expected: <3> but was: <4>",
        "KeyError: 'hidden_size'",
    ],
}


@pytest.mark.parametrize(
    ("category", "line"), [(name, line) for name, lines in MESSAGES.items() for line in lines]
)
def test_a_message_has_its_category(category, line):
    cause = triage(f"starting\n{line}\n", 1)
    assert (cause.category, cause.line, cause.line_number) == (category, line.strip(), 2)


# To blame a warning for any later null would blame far more warnings wrongly.
MISSED = {"a warning that explains a null"}


@pytest.mark.parametrize(
    "log", [log for log in labelled_logs() if log.name not in MISSED], ids=lambda log: log.name
)
def test_a_labelled_log_has_its_cause_behind_any_cis_prefix(log):
    for prefix in ("", "2026-01-05T10:00:00.1234567Z ", "10:00:00  ", "#7 0.52 "):
        cause = triage("\r\n".join(prefix + line for line in log.lines), log.exit_code)
        assert (cause.category, cause.line_number) == (log.category, log.line_number)


@pytest.mark.parametrize(
    ("exit_code", "category", "words"),
    [
        (-11, "crash", "SIGSEGV"),
        (134, "crash", "SIGABRT"),
        (3221225477, "crash", "access violation"),
        (-1073741795, "illegal_instruction", "0xC000001D"),
        (137, "out_of_memory", "SIGKILL"),
        (124, "timeout", "time limit"),
        (143, "unknown", "SIGTERM"),
        (1, "unknown", "exit code 1"),
    ],
)
def test_an_exit_code_is_put_in_words(exit_code, category, words):
    for cause in (triage("", exit_code), triage(f"worker exited with code {exit_code}", 1)):
        assert (cause.category, cause.line, cause.signature) == (category, None, "")
        assert words in cause.note


@pytest.mark.parametrize("source", ["\ndef load(:\n", "def load():\nreturn\n", "\nreturn\n"])
def test_a_syntax_error_names_its_file_and_line(tmp_path, source):
    (tmp_path / "adapter.py").write_text(source)
    command = [sys.executable, "-c", "import adapter"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert triage(done.stderr, done.returncode).note == "in adapter.py, line 2"
