"""Exports the real models that the other benchmarks take, into a folder of about 3 GB.

It needs a Python of its own, and none of ulpgate:
    pip install torch==2.13.0 transformers==4.57.6 optimum-onnx==0.1.0 onnxruntime
Usage: python benchmarks/exports.py FOLDER
"""

import sys
from pathlib import Path

import onnx
import torch
from huggingface_hub import hf_hub_download
from onnxruntime.transformers.float16 import convert_float_to_float16
from optimum.exporters.onnx import main_export
from optimum.onnx import merge_decoders
from safetensors.torch import load_file
from torch.nn import functional

EXPORTS = {
    "sst2": ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "text-classification"),
    "whisper": ("openai/whisper-tiny", "automatic-speech-recognition-with-past"),
    "t5": ("google-t5/t5-small", "text2text-generation-with-past"),
    "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", "text-generation-with-past"),
}


class ResNet18(torch.nn.Module):
    """timm's checkpoint without timm, which needs torchvision."""

    def __init__(self):
        super().__init__()
        self.weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))

    def convolve(self, x, conv, norm, stride=1):
        kernel = self.weights[f"{conv}.weight"]
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(self.weights[f"{norm}.{part}"] for part in parts))

    def forward(self, x):
        x = functional.max_pool2d(self.convolve(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
        for block in (f"layer{layer}.{number}" for layer in range(1, 5) for number in range(2)):
            shrinks = f"{block}.downsample.0.weight" in self.weights
            y = self.convolve(x, f"{block}.conv1", f"{block}.bn1", 1 + shrinks).relu()
            if shrinks:
                x = self.convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
            x = (self.convolve(y, f"{block}.conv2", f"{block}.bn2") + x).relu()
        return functional.linear(x.mean((2, 3)), self.weights["fc.weight"], self.weights["fc.bias"])


def export_resnet(path):
    path.parent.mkdir()
    names = {"input_names": ["pixel_values"], "output_names": ["logits"]}
    axes = {"pixel_values": {0: "batch", 2: "height", 3: "width"}, "logits": {0: "batch"}}
    example = (torch.zeros(1, 3, 224, 224),)
    torch.onnx.export(ResNet18().eval(), example, path, dynamic_axes=axes, dynamo=False, **names)


def in_fp16(path):
    """Naively: every operator that the converter can narrow."""
    return convert_float_to_float16(onnx.load(path))


def main(folder):
    for name, (model, task) in EXPORTS.items():
        if not (folder / name).exists():
            main_export(model, folder / name, task=task, do_validation=False)
    if not (folder / "resnet18").exists():
        export_resnet(folder / "resnet18/model.onnx")
    if not (folder / "t5_fp16").exists():  # PyTorch keeps T5's norms and positions in fp32.
        model, task = EXPORTS["t5"]
        main_export(model, folder / "t5_fp16", task=task, dtype="fp16", do_validation=False)
    for name in ("resnet18/model", "smollm2/model", "whisper/encoder_model", "t5/encoder_model"):
        onnx.save(in_fp16(folder / f"{name}.onnx"), folder / f"{name}_fp16.onnx")
    # The converter breaks a decoder that is merged already.
    halves = (folder / f"whisper/decoder{kind}_model.onnx" for kind in ("", "_with_past"))
    merged = folder / "whisper/decoder_model_merged_fp16.onnx"
    merge_decoders(*map(in_fp16, halves), save_path=merged, strict=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
