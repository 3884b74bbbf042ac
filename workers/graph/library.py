"""Imports onnx-ir for the rest of this package, without the SymPy that it would bring along.

SymPy would double the start-up time of every reference process. onnx-ir uses it only for
arithmetic on symbolic dimensions, which ulpgate never asks for.
"""

import logging
import sys
from types import ModuleType

_stub = ModuleType("sympy")
vars(_stub)["__getattr__"] = lambda name: None
sys.modules.setdefault("sympy", _stub)
try:
    import onnx_ir as ir  # noqa: TID251
finally:
    if sys.modules["sympy"] is _stub:
        del sys.modules["sympy"]

# It warns of invalid graphs, which the runtime's own error explains better.
logging.getLogger("onnx_ir").setLevel(logging.ERROR)

__all__ = ["ir"]
