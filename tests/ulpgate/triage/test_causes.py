"""Each runtime's messages get their category, and the right line among the misleading ones."""

import pytest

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


# name: (exit code, category, the log with ▶ before its cause)
STORIES = {
    "a fallback that worked": (1, "accuracy", """
        [E:onnxruntime:Default, p.cc:1 Get] Failed to load library libonnxruntime_providers_cuda.so
        [W:onnxruntime:Default, s.cc:1 Create] Failed to create CUDAExecutionProvider.
        AssertionError:
        ▶Not equal to tolerance rtol=0.01, atol=0
    """),
    "a fallback that the job forbids": (1, "environment", """
        ▶[E:onnxruntime:Default, p.cc:1 Get] Failed to load library libonnxruntime_providers_cuda.so
        [W:onnxruntime:Default, s.cc:1 Create] Failed to create CUDAExecutionProvider.
        session ready
        AssertionError: expected CUDAExecutionProvider, got CPUExecutionProvider
    """),
    "a retried provider": (1, "runtime_error", """
        EP Error: CUDA failure 100: no CUDA-capable device is detected
        Falling back to ['CPUExecutionProvider'] and retrying.
        ▶ValueError: Required inputs (['mask']) are missing from input feed (['ids']).
    """),
    "a retried download": (139, "crash", """
        curl: (28) Operation timed out after 30000 milliseconds
        Warning: Problem : timeout. Will retry in 1 seconds.
        ▶Segmentation fault (core dumped)
    """),
    "a smaller batch that fitted": (1, "runtime_error", """
        torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB
        halving the batch to 4
        batch 4: 12 ms
        ▶RuntimeError: shape '[4, 8]' is invalid for input of size 24
    """),
    "a skipped tactic with another found": (1, "compile", """
        [TRT] [E] 2: [v.cpp::resize::1] Error Code 2: OutOfMemory (no further information)
        [TRT] [W] Skipping tactic 3 due to insufficient memory on requested size of 99
        [TRT] [I] Fastest tactic: 7
        [TRT] [I] Timing the next layer
        [TRT] [I] Timing the last layer
        ▶[TRT] [E] 10: Error Code 10: Internal Error (Could not find any implementation for node a.)
    """),
    "a parser's message after its headers": (1, "model_load", """
        [E] [TRT] ModelImporter.cpp:7: While parsing node number 4 [Pad -> "y"]:
        [E] [TRT] ModelImporter.cpp:8: --- Begin node ---
        [E] [TRT] ModelImporter.cpp:9: input: "x"
        [E] [TRT] ModelImporter.cpp:10: --- End node ---
        [E] [TRT] ModelImporter.cpp:11: ERROR: importers.cpp:3 In function importPad:
        ▶[8] Assertion failed: inputs.at(1).is_weights()
        [E] Failed to parse onnx file
        [I] Finished parsing network model.
        [E] Engine set up failed
    """),
    "a test that provokes an error": (1, "accuracy", """
        [ RUN      ] Arena.OutOfMemory
        [E:onnxruntime:, a.cc:1 Alloc] Failed to allocate memory for requested buffer of size 9
        [       OK ] Arena.OutOfMemory (1 ms)
        [ RUN      ] Conv.Matches
        conv_test.cc:9: Failure
        ▶Expected: (error) < (0.01), actual: 0.2531 vs 0.01
        [  FAILED  ] Conv.Matches (2 ms)
    """),
    "the first failed test": (1, "unsupported", """
        [ RUN      ] Ops.Dft
        unknown file: Failure
        ▶C++ exception with description "Unknown operator: DFT" thrown in the test body.
        [  FAILED  ] Ops.Dft (2 ms)
        [ RUN      ] Ops.Add
        [       OK ] Ops.Add (1 ms)
        Segmentation fault
    """),
    "an abort that ctest's output explains": (8, "unsupported", """
        1/2 Test #1: parse ....Subprocess aborted***Exception:   0.1 sec
        terminate called after throwing an instance of 'std::runtime_error'
        ▶  what():  Unknown operator: DFT
            Start 2: add
        2/2 Test #2: add ....   Passed    0.1 sec
    """),
    "pytest's listing": (1, "model_load", """
        ________ test_load ________
            def test_load():
                # this once ran out of memory
        >       ort.InferenceSession(path)
        ▶E       RuntimeError: the graph has a cycle
    """),
    "an assertion and its captured output": (1, "out_of_memory", """
        ________ test_cli ________
        >       assert done.returncode == 0
        E       assert 1 == 0
        ---- Captured stderr call ----
        ▶RuntimeError: HIP out of memory.
    """),
    "source under a frame": (1, "unknown", """
        Traceback (most recent call last):
          File "a.py", line 3, in check
            warn("out of memory" if low else limits[name])
        ▶KeyError: 'gpu'
    """),
    "a caught exception": (1, "environment", """
        KeyError: 'cuda'
        During handling of the above exception, another exception occurred:
        ▶RuntimeError: Found no NVIDIA driver on your system.
    """),
    "a script's echo, and the cleaning up": (124, "timeout", """
        ##[group]Run ./bench || echo "out of memory?"
        ./bench || echo "out of memory?"
        ##[endgroup]
        ##[error]Process completed with exit code 124.
        rm: cannot remove 'cache': Permission denied
    """),
    "a watchdog that aborts": (134, "timeout", """
        ▶[E] Watchdog caught collective operation timeout: ran for 600001 ms before timing out.
        Aborted (core dumped)
    """),
    "an error that cannot explain SIGILL": (132, "illegal_instruction", """
        ModuleNotFoundError: No module named 'colorama'
    """),
    "an abort's own last words": (134, "crash", """
        ▶pool.c:88: fatal: block freed twice
        Aborted
    """),
    "a message after its phase": (1, "compile", """
        Traceback (most recent call last):
          File "b.py", line 9, in <module>
            relax.build(module, target)
        tvm.error.InternalError: Traceback (most recent call last):
          0: tvm::tir::Lower()
        ▶InternalError: Check failed: (n.defined()) is false:
    """),
    "CMake's message": (1, "unknown", """
        -- Could NOT find Doxygen (missing: DOXYGEN_EXECUTABLE)
        CMake Error at CMakeLists.txt:9 (add_library):
        ▶  Cannot find source file:
            pool.cpp
        -- Configuring incomplete, errors occurred!
    """),
    "a harmless complaint long before": (1, "unknown", """
        could not read the user's profile
        a
        b
        c
        ▶error: the lock file is stale
    """),
    "a missing library that was done without": (139, "crash", """
        Could not load library libjemalloc.so.2
        model: tiny
        device: cpu
        threads: 4
        seed: 0
        ▶Segmentation fault
    """),
    "source over several lines": (1, "runtime_error", """
        Traceback (most recent call last):
          File "a.py", line 3, in forward
            y = conv(
                x, weight
            )
        ▶ValueError: groups must divide channels
    """),
    "Triton's listing": (1, "compile", """
        triton.compiler.errors.CompilationError: at 2:8:
        def kernel(x):
            y = tl.arange(0, 3)
                ^
        ▶arange's range must be a power of 2
    """),
    "an error that a later, unrelated one overtakes": (1, "runtime_error", """
        [E] plugin host: operator Swish is not supported
        backend: generic
        ▶ValueError: Required inputs (['mask']) are missing from input feed (['ids']).
    """),
    "a caught exception long before a silent crash": (139, "crash", """
        LookupError: no profile for this host
        profile: generic
        threads: 4
    """),
    "a failed load that a null pointer follows": (139, "model_load", """
        ▶[E] Error Code 1: Serialization (the header is damaged)
        load done
        Segmentation fault
    """),
    "a missing tool that the script does without": (139, "crash", """
        ci.sh: line 2: numactl: command not found
        + ./bench
        ▶Segmentation fault
    """),
    "a crashed worker that was replaced": (1, "unsupported", """
        tuner 2: Segmentation fault
        restarting tuner 2
        ▶error: unsupported operator Col2Im
    """),
    "a trial's time limit": (1, "unknown", """
        trial 9 timed out
        ▶KeyError: 'best'
    """),
    "a destructor's complaint": (1, "out_of_memory", """
        ▶MemoryError
        Exception ignored in: <function Pool.__del__>
        Traceback (most recent call last):
        AttributeError: 'Pool' object has no attribute 'blocks'
    """),
    "an error that was announced": (1, "unknown", """
        feeding a broken file on purpose
        [E] Protobuf parsing failed.
        ▶KeyError: 'logits'
    """),
    "an announcement that no error follows": (1, "model_load", """
        the cache is deliberately cold
        model: tiny
        ▶[E] Protobuf parsing failed.
        KeyError: 'logits'
    """),
    "a commit's subject and a comparison that passed": (137, "out_of_memory", """
        HEAD is now at 0c1d2e3 Mend a segmentation fault in Pad
        logits: mismatched elements: 0, within tolerance
    """),
    "chores after the failure": (1, "runtime_error", """
        ▶RuntimeError: shape '[4, 8]' is invalid for input of size 24
        report saved
        rm: cannot remove 'scratch': Permission denied
    """),
    "a symptom of an error that seemed outlived": (1, "out_of_memory", """
        ▶[E] Failed to allocate 4096 bytes
        benchmark done
        ZeroDivisionError: division by zero
    """),
    "a detail below a load's failure": (1, "unsupported", """
        RuntimeError: This is an invalid model.
        ▶No Op registered for Mish with domain_version of 9
    """),
    "a known fault whose handler fails too": (1, "runtime_error", """
        ▶RuntimeError: CUDA error: unspecified launch failure
        During handling of the above exception, another exception occurred:
        NameError: name 'log' is not defined
    """),
    "a failed test's captured output": (1, "runtime_error", """
        ________ test_names ________
        ▶E       ValueError: Required inputs (['ids']) are missing from input feed ([]).
        ---- Captured stdout call ----
        session ready
        [E] Protobuf parsing failed.
    """),
    "what an assertion compared": (1, "accuracy", """
        ________ test_words ________
        >       assert words == golden
        ▶E       AssertionError: assert 'a cat' == 'a dog'
    """),
    "a clue before a check that gives no reason": (1, "out_of_memory", """
        ▶pool: request for 900 MiB refused, 12 MiB free
        pool_test.cc:4: Failure
        Value of: status.ok()
    """),
    "a reason before a bare verdict": (1, "compile", """
        ▶[ERROR] the scheduler found no slot for conv_3
        report saved
        [ERROR] compilation failed
    """),
    "a NaN that a runtime's error only mentions": (1, "compile", """
        ▶[E] [TRT] [builder.cpp::fold::9] Error Code 2: Internal Error (scale is NaN)
    """),
    "a loose error after a setting that only sounds like one": (1, "unknown", """
        tolerance: 0.01
        ▶error: the lock file is stale
    """),
    "a reason in plain words before a bare verdict": (1, "environment", """
        ▶wanted 2 accelerators and saw 0
        preflight failed
    """),
    "a test that passed when it was run again": (8, "model_load", """
        1/2 Test #1: conv ......***Failed    0.10 sec
        hipErrorOutOfMemory
            Start 1: conv
            Test #1: conv ......   Passed    0.10 sec
        2/2 Test #2: load ......***Failed    0.10 sec
        ▶Protobuf parsing failed.
    """),
    "a warning that explains a null": (1, "environment", """
        ▶[W] Unable to load library: libvendor.so
        AssertionError: assert handle is not None
    """),
    "googletest on Windows, which writes as a compiler does": (1, "unknown", """
        ▶C:\\src\\a_test.cc(9): error: the list is empty
    """),
    "a traceback behind a logger's margin": (1, "runtime_error", """
        ERROR 10:00:09 [core.py:7] Traceback (most recent call last):
        ERROR 10:00:09 [core.py:7]   File "net.py", line 3, in forward
        ERROR 10:00:10 [core.py:7]     raise ValueError("out of memory" if full else why)
        ▶ERROR 10:00:10 [core.py:7] ValueError: ragged
    """),
    "a traceback logged as a warning": (139, "crash", """
        WARNING x.py: Traceback (most recent call last):
        WARNING x.py: ImportError: no fused kernels
        ▶Segmentation fault
    """),
    "a missing package that was caught": (1, "runtime_error", """
        ModuleNotFoundError: No module named 'fast'
        During handling of the above exception, another exception occurred:
        ▶RuntimeError: mat1 and mat2 shapes cannot be multiplied (4x6 and 3x4)
    """),
    "a package that breaks while it is imported": (1, "environment", """
        Traceback (most recent call last):
          File "a.py", line 1, in <module>
            from exporter import run
        ▶TypeError: register() got an unexpected keyword argument 'name'
    """),
    "a peer that only lost its connection": (1, "crash", """
        RuntimeError: [gloo/pair.cc:5] Connection closed by peer
        ▶traceback : Signal 11 (SIGSEGV) received by PID 2
    """),
    "levels in JSON": (1, "model_load", """
        {"level":"warn","error":"no CUDA-capable device is detected"}
        ▶{"level":"error","error":"the checkpoint is empty"}
    """),
    "an error whose own line says what is done instead": (1, "model_load", """
        pinning failed (out of memory), switching to pageable buffers
        ▶Protobuf parsing failed.
    """),
    "chores that fail before and after": (1, "model_load", """
        sh: 1: nvidia-smi: not found
        ▶Protobuf parsing failed.
        collecting diagnostics
        dmesg: read kernel buffer failed: Operation not permitted
    """),
    "the phase that had just begun": (1, "model_load", """
        Reading: net.onnx
        ▶RuntimeError: slice needs at least one input
    """),
    "the skipped tactic that was the last": (1, "compile", """
        [W] [TRT] Skipping tactic 3 due to insufficient memory
        ▶[W] [TRT] Skipping tactic 0 due to exception a bias is also a data tensor
        [E] [TRT] Error Code 10: Internal Error (Could not find any implementation for node n.)
    """),
    "a provider that did not load, then a wrong input": (1, "runtime_error", """
        [E:onnxruntime:Default] libnvinfer.so.10: cannot open shared object file
        ▶ValueError: Required inputs (['mask']) are missing from input feed (['ids']).
    """),
    "a message on the line after its colon": (1, "model_load", """
        Exception during initialization:
        ▶Fused.cpp(64): Exception(1) tid(97) 80004002 No such interface
    """),
    "a check that only saw its child die": (1, "crash", """
        E       assert -11 == 0
        ------ Captured stderr call ------
        ▶Fatal Python error: Segmentation fault
    """),
    "a check whose reason was captured": (1, "compile", """
        E       assert None is not None
        ------ Captured stderr call ------
        ▶[TRT] [E] buildSerializedNetwork: Error Code 4: API Usage Error (bad profile)
    """),
    "a cold cache that was caught": (1, "out_of_memory", """
        FileNotFoundError: [Errno 2] No such file or directory: 'cache/net.engine'
        During handling of the above exception, another exception occurred:
        ▶MemoryError
    """),
    "the phase in a source file's path": (1, "compile", """
        Reading: net.onnx
        ▶RuntimeError: src/gpu/compile_gen.cpp:60: vectorize: 7 is odd
    """),
    "a signal that a setting only names": (139, "crash", """
        core dumps on SIGSEGV go to /cores
    """),
    "a script's remark, then a runtime's error": (1, "model_load", """
        big workspace could not be allocated so we make do
        ▶RuntimeError: Protobuf parsing failed.
    """),
    "a plain line and an error of the same library": (1, "environment", """
        ▶Could not load library libcudnn_ops.so.9
        RuntimeError: Non-zero status code returned while running Conv node: CUDNN failure 1
    """),
    "an error that only sounds like a recovery": (1, "accuracy", """
        ▶ERROR: candidate 1 failed: outputs do not match the reference
        writing the report
        stopping the server
        removing files
        goodbye
    """),
    "what is left is no recovery": (1, "out_of_memory", """
        ▶allocation failed (12 MiB left)
    """),
    "a run that passed": (0, "unknown", """
        tests/test_a.py::test_out_of_memory PASSED
        timeout: 300s
        0 errors, max abs error 1.2e-06
    """),
}  # fmt: skip


@pytest.mark.parametrize("name", STORIES)
@pytest.mark.parametrize("prefix", ["", "2026-01-05T10:00:00.1234567Z ", "10:00:00  ", "#7 0.52 "])
def test_the_earliest_failure_that_stood_is_the_cause(name, prefix):
    exit_code, category, story = STORIES[name]
    lines = [line[8:] for line in story.strip("\n").rstrip().split("\n")]
    marked = next((n for n, line in enumerate(lines, 1) if line.startswith("▶")), None)
    cause = triage("\r\n".join(prefix + line.removeprefix("▶") for line in lines), exit_code)
    assert (cause.category, cause.line_number) == (category, marked)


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
