"""Providers whose libraries are somewhere unusual, or nowhere."""

import pytest

from ulpgate.config.sections import Environment, Target
from workers.host.failures import NoSignalError
from workers.host.workspace import Workspace
from workers.runtime.probe_client import ProbeClient

# Like onnxruntime-gpu 1.32, it names a library only in its log, and then drops the provider.
GPU_BUILD = """
import sys
from unittest.mock import Mock

GraphOptimizationLevel = SessionOptions = Mock()
needs = ["libcublasLt.so.13", "libcuda.so.1"]

def preload_dlls():
    if HAS_PIPS_CUDA:
        needs.remove("libcublasLt.so.13")

def get_available_providers():
    return ["TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"]

def InferenceSession(model, settings, providers, enable_fallback):
    lacks_tensorrt = "Tensorrt" in providers[0][0] and "tensorrt_libs" not in sys.modules
    library = "libnvinfer.so.10" if lacks_tensorrt else needs[0]
    print(f"Failed to load library /capi/provider.so with error: {library}: "
          "cannot open shared object file: No such file or directory")
    return Mock(get_providers=lambda: ["CPUExecutionProvider"])
"""


@pytest.mark.parametrize(
    ("provider", "installed", "words"),
    [
        ("cuda", [], "libcublasLt.so.13; install onnxruntime-gpu[cuda,cudnn]"),
        ("cuda", ["cuda"], "libcuda.so.1; install NVIDIA's driver"),
        ("tensorrt", ["cuda"], "libnvinfer.so.10; install TensorRT of that major version"),
        ("tensorrt", ["cuda", "tensorrt"], "libcuda.so.1; install NVIDIA's driver"),
    ],
)
def test_pips_libraries_are_loaded_and_a_missing_one_is_named(
    start, model, tmp_path, provider, installed, words
):
    (tmp_path / "onnxruntime.py").write_text(f"{GPU_BUILD}HAS_PIPS_CUDA = {'cuda' in installed}")
    if "tensorrt" in installed:
        (tmp_path / "tensorrt_libs.py").touch()
    with pytest.raises(NoSignalError) as absent:
        start(provider=provider).load(model)
    assert str(absent.value).endswith(f"failed to start: cannot find {words}")


@pytest.mark.parametrize(
    ("environment", "words"),
    [(Environment(), "the runner's"), (Environment(build="make"), "not installed; .*PYTHONPATH")],
)
def test_the_runners_migraphx_never_stands_in_for_a_commits_own(
    model, tmp_path, monkeypatch, environment, words
):
    (tmp_path / "rocm").mkdir()
    (tmp_path / "rocm/migraphx.py").write_text(
        'import errno\nraise OSError(errno.ENODEV, "the runner\'s")'
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "rocm"))
    workspace = Workspace(tmp_path, environment=environment)
    with (
        ProbeClient(workspace, Target(runtime="migraphx"), timeout=60) as probe,
        pytest.raises(NoSignalError, match=words),
    ):
        probe.load(model)
