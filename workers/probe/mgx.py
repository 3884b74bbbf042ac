"""The adapter for MIGraphX, written from src/py/migraphx_py.cpp of its repository."""

import errno
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import migraphx  # type: ignore[import-not-found]
import numpy as np

COMPILE_OPTIONS = ("fast_math", "exhaustive_tune")
NO_DEVICE = re.compile("No device|device properties|Error setting device|is not loaded")
# A printed instruction, such as `@4 = gpu::code_object[code_object=5,symbol_name=add_kernel,…`.
INSTRUCTION = re.compile(r"^\S+ = gpu::(?:code_object\[.*?symbol_name=(\w+)|(\w+))", re.MULTILINE)


class Program:
    """MIGraphX compiles for fixed shapes: those that it is told, or else those of the first run."""

    def __init__(self, model_path: str, options: dict[str, Any]) -> None:
        self.model_path = model_path
        self.options = options
        self.shapes: dict[str, list[int]] | None = None
        self.program: Any = None
        self.parameters: dict[str, Any] = {}
        self._require_device()
        if shapes := options.get("shapes"):
            self._compile_for(shapes)

    def __call__(self, inputs: dict[str, Any]) -> list[Any]:
        return self.bind_on_device(inputs)()()

    def bind_on_device(self, inputs: dict[str, Any]) -> Callable[[], Callable[[], list[Any]]]:
        """Copy the inputs to the GPU, for a run that leaves its outputs there."""
        self._compile_for({name: list(array.shape) for name, array in inputs.items()})
        for name in inputs.keys() & self.parameters.keys():
            self.parameters[name] = migraphx.to_gpu(migraphx.argument(inputs[name]))

        def run() -> Callable[[], list[Any]]:
            outputs = self.program.run(self.parameters)
            migraphx.gpu_sync()
            return lambda: [np.array(migraphx.from_gpu(output)) for output in outputs]

        return run

    def describe(self) -> dict[str, Any]:
        names = INSTRUCTION.findall(repr(self.program))
        kernels = Counter(symbol or operator for symbol, operator in names)
        return {"kernels": kernels, "placement": {"gpu": kernels.total()}} if kernels else {}

    def _compile_for(self, shapes: dict[str, list[int]]) -> None:
        shapes = {name: shape for name, shape in shapes.items() if shape}
        if shapes != self.shapes:
            self.program = migraphx.parse_onnx(self.model_path, map_input_dims=shapes)
            self._compile(self.program)
            # Without `offload_copy`, the place of each output is a parameter too.
            self.parameters = {
                name: migraphx.allocate_gpu(shape)
                for name, shape in self.program.get_parameter_shapes().items()
            }
            self.shapes = shapes

    def _compile(self, program: Any) -> None:
        settings = {key: self.options[key] for key in COMPILE_OPTIONS if key in self.options}
        program.compile(migraphx.get_target("gpu"), offload_copy=False, **settings)

    def _require_device(self) -> None:
        program = migraphx.program()
        module = program.get_main_module()
        module.add_return([module.add_parameter("x", migraphx.shape(type="float", lens=[1]))])
        try:
            self._compile(program)
        except RuntimeError as error:
            if not NO_DEVICE.search(str(error)):
                raise
            raise OSError(errno.ENODEV, f"MIGraphX has no GPU: {error}") from None


load = Program
