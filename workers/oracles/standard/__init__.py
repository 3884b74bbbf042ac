"""What the ONNX standard says that a graph gives, in float64 and exact integers."""

from workers.oracles.standard.call import OpenResultError, UnevaluableError
from workers.oracles.standard.evaluator import EXACT, Evaluator

__all__ = ["EXACT", "Evaluator", "OpenResultError", "UnevaluableError"]
