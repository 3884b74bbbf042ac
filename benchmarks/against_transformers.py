"""Checks the catalogue's fp32 graphs against transformers, on the sample text.

It needs torch and transformers, which ulpgate does not, so run it in an environment of its own.
Usage: python benchmarks/against_transformers.py [CHECKPOINT]...
"""

import sys

import numpy as np
import onnxruntime
import torch
from transformers import AutoModel, AutoModelForCausalLM

from ulpgate.config.catalogue import VARIANTS, Variant
from workers.models.catalogue import build
from workers.models.inputs import text_batches

LIMIT = 1e-3
LOADERS = {"bert": AutoModel, "gpt2": AutoModelForCausalLM}


def largest_errors(variant: Variant) -> dict[str, float]:
    """For each output, over every position, padding included."""
    checkpoint = variant.checkpoint
    theirs = LOADERS[checkpoint.architecture].from_pretrained(checkpoint.repository).eval()
    ours = onnxruntime.InferenceSession(build(variant), providers=["CPUExecutionProvider"])
    errors: dict[str, list[float]] = {output.name: [] for output in ours.get_outputs()}
    for feed in text_batches(variant):
        with torch.no_grad():
            expected = theirs(**{name: torch.from_numpy(array) for name, array in feed.items()})
        for name, actual in zip(errors, ours.run(None, feed), strict=True):
            errors[name].append(np.abs(actual - expected[name].numpy()).max())
    return {name: float(np.max(found)) for name, found in errors.items()}


def main() -> None:
    passed = True
    for checkpoint in sys.argv[1:] or ["bert_base_cased", "distilgpt2"]:
        for name in (f"{checkpoint}_fp32", f"{checkpoint}_fp32_opset13"):
            for output, error in largest_errors(VARIANTS[name]).items():
                print(f"{name} {output}: {error:.1e}", flush=True)
                passed &= error <= LIMIT
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
