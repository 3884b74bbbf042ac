"""The adapter for ONNX Runtime, on any of its providers, built in or plugged in."""

import errno
import functools
import importlib
import importlib.util
import json
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from . import ort_narrow, ort_profile
from .ort_profile import short_name

LEVELS = {
    "none": onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL,
    "basic": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC,
    "extended": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
    "all": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL,
}
OWN_OPTIONS = ("provider", "threads", "describe", "profile", "shapes", "optimization", "library")
SESSION_KEYS = ("session.", "optimization.", "ep.", "mlas.")
# TensorRT leaves the nodes that it cannot take to the next provider, which should be the GPU's.
BACKED_BY = {"TensorrtExecutionProvider": ["CUDAExecutionProvider"]}
# What Python's API calls the memory of each provider that can be left to hold a tensor.
DEVICES = {"cuda": "cuda", "tensorrt": "cuda", "webgpu": "webgpu", "dml": "dml"}
# The file, line and function that open a message from ONNX Runtime's C++.
CPP_LOCATION = re.compile(r"/\S+\.(?:cc|h):\d+ [^(]*\([^)]*\)")
# The ONNX file of y = Relu(x) on one float, which any working provider can open.
SMALLEST_MODEL = bytes.fromhex(
    "08073a330a0c0a0178120179220452656c751201675a0f0a0178120a0a08080112040a020801"
    "620f0a0179120a0a08080112040a02080142040a00100d"
)


class Session:
    def __init__(self, model_path: str, options: dict[str, Any]) -> None:
        settings = _settings(options)
        self.options = options
        self.is_profiled = bool(options.get("profile"))
        self.folder = None
        if options.get("describe") or self.is_profiled:
            # The profile names every kernel that ran, and costs nothing for each weight.
            self.folder = tempfile.TemporaryDirectory()
            settings.enable_profiling = True
            settings.profile_file_prefix = f"{self.folder.name}/profile"
        try:
            self.session = _open(model_path, settings, options)
        except Exception:
            _require_provider(options)
            raise
        self.names = [output.name for output in self.session.get_outputs()]
        self.has_narrow_types = ort_narrow.are_used_by(self.session)
        self.provider = short_name(options.get("provider", "cpu"))
        self.device_id = int(options.get("device_id", 0))
        self.on_device: set[str] | None = None
        self.can_queue = self.provider == "webgpu"  # The others wait at the end of every run.

    def keep_on_device(self, outputs: list[str]) -> bool:
        """From now on these outputs are given as values that only this session can read."""
        if self.provider in DEVICES and not self.has_narrow_types:
            self.on_device = set(outputs)
        return self.provider == "cpu" or self.on_device is not None

    def __call__(self, inputs: dict[str, Any]) -> dict[str, Any]:
        if self.on_device is not None:
            return self._run_bound(inputs, self.on_device)
        if self.has_narrow_types:
            return dict(zip(self.names, ort_narrow.run(self.session, inputs), strict=True))
        # The outputs are copied to the host, so this returns only when the device has finished.
        return dict(zip(self.names, self.session.run(None, inputs), strict=True))

    def bind_on_device(self, inputs: dict[str, Any]) -> Callable[..., Any] | None:
        """Copy the inputs to the device, for a run that leaves its outputs there."""
        if self.provider not in DEVICES or not self._has_only_numbers:
            return None
        binding = self.session.io_binding()
        for name, value in inputs.items():
            binding.bind_cpu_input(name, value)
        for name in self.names:
            binding.bind_output(name, DEVICES[self.provider], self.device_id)
        binding.synchronize_inputs()
        self._wait(binding)

        def run(wait: bool = True) -> Any:
            self._launch(binding)
            if wait:
                self._wait(binding)
            return binding.copy_outputs_to_cpu

        return run

    def describe(self) -> dict[str, Any]:
        return ort_profile.describe(self._events, self.is_profiled) if self.folder else {}

    def _run_bound(self, inputs: dict[str, Any], on_device: set[str]) -> dict[str, Any]:
        binding = self.session.io_binding()
        for name, value in inputs.items():
            is_kept = isinstance(value, onnxruntime.OrtValue)
            (binding.bind_ortvalue_input if is_kept else binding.bind_cpu_input)(name, value)
        for name in self.names:
            place = (DEVICES[self.provider], self.device_id) if name in on_device else ()
            binding.bind_output(name, *place)
        self.session.run_with_iobinding(binding)
        values = zip(self.names, binding.get_outputs(), strict=True)
        return {name: value if name in on_device else value.numpy() for name, value in values}

    def _launch(self, binding: Any) -> None:
        self.session.run_with_iobinding(binding)

    def _wait(self, binding: Any) -> None:
        binding.synchronize_outputs()
        if self.provider == "webgpu":  # There that does nothing, but a read waits for the queue.
            self._one_float.copy_outputs_to_cpu()

    @functools.cached_property
    def _one_float(self) -> Any:
        """A binding whose only output is on the same device."""
        session = _open(SMALLEST_MODEL, _settings(self.options), self.options)
        binding = session.io_binding()
        binding.bind_cpu_input("x", np.ones(1, np.float32))
        binding.bind_output("y", DEVICES[self.provider], self.device_id)
        session.run_with_iobinding(binding)
        return binding

    @functools.cached_property
    def _has_only_numbers(self) -> bool:
        types = {each.type for each in self.session.get_inputs() + self.session.get_outputs()}
        is_plain = all(each.startswith("tensor(") for each in types)
        return is_plain and "tensor(string)" not in types and not self.has_narrow_types

    @functools.cached_property
    def _events(self) -> Any:
        """The profile, which can be ended only once."""
        return json.loads(Path(self.session.end_profiling()).read_bytes(), strict=False)


def _settings(options: dict[str, Any]) -> Any:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.get("threads", 0)
    level = options.get("optimization", "all")
    if level not in LEVELS:
        raise OSError(errno.ENODEV, f"optimization is {level!r}, not one of {', '.join(LEVELS)}")
    settings.graph_optimization_level = LEVELS[level]
    # An idle side that spins would slow the side that is being timed.
    entries = {"session.intra_op.allow_spinning": 0} | options
    for key, value in entries.items():
        if key.startswith(SESSION_KEYS):
            text = str(int(value) if isinstance(value, bool) else value)
            settings.add_session_config_entry(key, text)
    return settings


def _open(model: str | bytes, settings: Any, options: dict[str, Any]) -> Any:
    wanted = short_name(options.get("provider", "cpu"))
    passed_on = {
        key: str(value)
        for key, value in options.items()
        if key not in OWN_OPTIONS and not key.startswith(SESSION_KEYS)
    }
    built_in = {short_name(name): name for name in onnxruntime.get_available_providers()}
    if device := _plugin_device(wanted, options.get("library")):
        settings.add_provider_for_devices([device], passed_on)
        name, providers = device.ep_name, None
    elif wanted in built_in:
        _preload(wanted)
        name = built_in[wanted]
        providers = [(name, passed_on), *BACKED_BY.get(name, [])]
    else:
        version = onnxruntime.__version__
        raise LookupError(f"ONNX Runtime {version} has only {', '.join(sorted(built_in))}")

    # Left alone, ONNX Runtime answers a provider's failure by running on the CPU. Old releases
    # ignore `enable_fallback`, and all of them drop a provider whose libraries are missing.
    session = onnxruntime.InferenceSession(model, settings, providers, enable_fallback=False)
    session.disable_fallback()
    if name not in session.get_providers():
        raise RuntimeError(f"{name} failed to start")
    return session


def _require_provider(options: dict[str, Any]) -> None:
    """Tell a provider that can open nothing from a model that it cannot open."""
    provider = options.get("provider", "cpu")
    if short_name(provider) == "cpu":  # It is never absent, so its failures are the runtime's.
        return
    try:
        _open(SMALLEST_MODEL, _settings(options), options)
    except Exception as error:
        why = CPP_LOCATION.sub("", str(error)).strip().removesuffix(".")
        raise OSError(errno.ENODEV, f"provider {provider!r} is not available: {why}") from None


@functools.cache
def _preload(provider: str) -> None:
    """Load NVIDIA's libraries from pip's packages, where the system's loader does not look."""
    if provider in ("cuda", "tensorrt") and hasattr(onnxruntime, "preload_dlls"):  # Since 1.21.
        onnxruntime.preload_dlls()
    if provider == "tensorrt" and importlib.util.find_spec("tensorrt_libs"):
        importlib.import_module("tensorrt_libs")


def _plugin_device(provider: str, library: str | None) -> Any:
    """The plugin's first device, or None if the provider is not a plugin."""
    package = f"onnxruntime_ep_{provider}"
    if not library and package.isidentifier() and importlib.util.find_spec(package):
        library = importlib.import_module(package).get_library_path()
    if not library:
        return None
    _register(provider, str(Path(library).absolute()))
    for device in onnxruntime.get_ep_devices():
        if short_name(device.ep_name) == provider:
            return device
    raise LookupError("its plugin found no device")


@functools.cache
def _register(provider: str, library: str) -> None:
    if not hasattr(onnxruntime, "get_ep_devices"):
        raise LookupError(f"ONNX Runtime {onnxruntime.__version__} is too old for plugins")
    onnxruntime.register_execution_provider_library(provider, library)


load = Session
