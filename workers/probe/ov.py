"""The adapter for OpenVINO. The target's provider names the device, and its options properties."""

import errno
import functools
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import openvino  # type: ignore[import-untyped]

from . import narrow

OWN_OPTIONS = ("provider", "threads", "describe", "profile", "shapes")
NOT_KERNELS = ("Input", "Output", "Const", "Parameter", "Result", "input_layout", "data")
NO_ARITHMETIC = (
    "Parameter",
    "Result",
    "Constant",
    "Convert",
    "ConvertLike",
    "Reshape",
    "Transpose",
)


class Compiled:
    def __init__(self, model_path: str, options: dict[str, Any]) -> None:
        core, device = _core(), options.get("provider", "cpu").upper()
        # AUTO and HETERO are refused too, since they choose the CPU when they please.
        present = {name for full in core.available_devices for name in (full, full.split(".")[0])}
        if device not in present:
            has = ", ".join(sorted(present)).lower()
            why = f"provider {device.lower()!r} is not available: OpenVINO has only {has}"
            raise OSError(errno.ENODEV, why)

        self.device = device
        self.is_profiled = bool(options.get("profile"))
        # By default OpenVINO narrows fp32 to bf16 or fp16 wherever the hardware has them.
        properties = {"EXECUTION_MODE_HINT": "ACCURACY", "PERF_COUNT": self.is_profiled}
        if device == "CPU":
            properties["INFERENCE_NUM_THREADS"] = options.get("threads", 0)
        properties |= {key: value for key, value in options.items() if key not in OWN_OPTIONS}
        source = core.read_model(model_path)
        self.model = core.compile_model(source, device, properties)
        self.computing = {
            node.get_friendly_name()
            for node in source.get_ops()
            if node.get_type_name() not in NO_ARITHMETIC
        }
        self.last = {end.input_value(0).get_node().get_friendly_name() for end in source.results}
        self.request = self.model.create_infer_request()
        self.outputs = list(self.model.outputs)
        self.takes = {port: port.get_names() for port in self.model.inputs}

    def __call__(self, inputs: dict[str, Any]) -> list[Any]:
        """In the graph's order, since OpenVINO gives a tensor several names."""
        used = {port: _tensor(port, inputs[name]) for port, name in self._names(inputs).items()}
        results = self.request.infer(used).to_tuple()
        return [
            _raw(self.request.get_output_tensor(number)) if _is_narrow(port) else result
            for number, (port, result) in enumerate(zip(self.outputs, results, strict=True))
        ]

    def bind_on_device(
        self, inputs: dict[str, Any]
    ) -> Callable[[], Callable[[], list[Any]]] | None:
        """Copy the inputs to a GPU, for a run that leaves its outputs there."""
        ports = (*self.takes, *self.outputs)
        if not self.device.startswith("GPU") or any(map(_is_narrow, ports)):
            return None
        request, context = self._bound_request, self.model.get_context()
        for port, name in self._names(inputs).items():
            on_host = openvino.Tensor(inputs[name])
            on_device = context.create_tensor(port.element_type, on_host.shape, {})
            on_device.copy_from(on_host)
            request.set_tensor(port.get_any_name(), on_device)

        outputs = self._device_outputs

        def run() -> Callable[[], list[Any]]:
            request.start_async()
            request.wait()
            return lambda: list(map(_on_host, self.outputs, outputs))

        return run

    @functools.cached_property
    def _bound_request(self) -> Any:
        return self.model.create_infer_request()

    @functools.cached_property
    def _device_outputs(self) -> list[Any]:
        """A tensor for each output, of the shape that it had in the last plain run."""
        context, tensors = self.model.get_context(), []
        for port, last in zip(self.outputs, self.request.output_tensors, strict=True):
            tensors.append(context.create_tensor(port.element_type, last.shape, {}))
            self._bound_request.set_tensor(port.get_any_name(), tensors[-1])
        return tensors

    def _names(self, inputs: dict[str, Any]) -> dict[Any, str]:
        """An input that passes straight to an output loses its name, and is found by its order."""
        unknown = (name for name in inputs if not any(name in own for own in self.takes.values()))
        return {
            port: next((name for name in inputs if name in own), None) or next(unknown)
            for port, own in self.takes.items()
        }

    def describe(self) -> dict[str, Any]:
        nodes = [
            (about["layerType"].astype(str), about["originalLayersNames"].astype(str).split(","))
            for about in (node.get_rt_info() for node in self.model.get_runtime_model().get_ops())
        ]
        kernels = Counter(kind for kind, _ in nodes if kind not in NOT_KERNELS)
        # Conversions get kernels of their own, so only those that stem from arithmetic count.
        # The last kernel takes the name of whatever gave the output, be that a conversion.
        names = self.computing | self.last
        computing = sum(
            kind not in NOT_KERNELS and not names.isdisjoint(origins) for kind, origins in nodes
        )
        description = {
            "kernels": kernels,
            "placement": {self.device: kernels.total()},
            "fused": computing < len(self.computing),
        }
        profile = (
            {"operators": self._operators(), "has_device_times": True} if self.is_profiled else {}
        )
        return description | profile

    def _operators(self) -> dict[str, dict[str, float]]:
        operators: dict[str, dict[str, float]] = {}
        for node in self.request.profiling_info:
            if node.status == node.Status.EXECUTED:
                operator = operators.setdefault(node.node_type, {"count": 0, "seconds": 0})
                operator["count"] += 1
                operator["seconds"] += node.real_time.total_seconds()
        return operators


@functools.cache
def _core() -> Any:
    return openvino.Core()


def _is_narrow(port: Any) -> bool:
    name = port.element_type.get_type_name()
    return name in ("bf16", "i4", "u4", "u2") or name.startswith(("f8", "f4"))


def _tensor(port: Any, array: Any) -> Any:
    if not isinstance(array, np.ndarray):
        raise NotImplementedError("OpenVINO does not support sequences or optionals as inputs")
    if array.dtype.kind != "V":
        return array.astype(str) if array.dtype.kind == "O" else array
    tensor = openvino.Tensor(port.element_type, list(array.shape))
    packed = narrow.pack(array, tensor.element_type.bitwidth)
    tensor.data.reshape(-1).view(np.uint8)[:] = np.frombuffer(packed, np.uint8)
    return tensor


def _on_host(port: Any, remote: Any) -> Any:
    tensor = openvino.Tensor(port.element_type, remote.get_shape())
    remote.copy_to(tensor)
    return tensor.data.copy()


def _raw(tensor: Any) -> Any:
    return narrow.unpack(tensor.data.tobytes(), tensor.element_type.bitwidth, list(tensor.shape))


load = Compiled
