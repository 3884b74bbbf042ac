"""`ulpgate run` on a repository whose build exports MiniLM from PyTorch.

Usage: python benchmarks/built.py PYTHON
PYTHON is the one that benchmarks/exports.py needs.
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

EXPORT = """
import os, numpy, torch, transformers

NAME = "sentence-transformers/all-MiniLM-L6-v2"

class Embedder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = transformers.AutoModel.from_pretrained(NAME, attn_implementation="eager")

    def forward(self, input_ids, attention_mask):
        tokens, mask = self.encoder(input_ids, attention_mask)[0], attention_mask[..., None]
        return MEAN

os.makedirs("out", exist_ok=True)
model, texts = Embedder().eval(), ["A short one.", "And a sentence that is somewhat longer."]
batch = transformers.AutoTokenizer.from_pretrained(NAME)(texts, padding=True, return_tensors="pt")
x = {name: batch[name] for name in ("input_ids", "attention_mask")}
torch.onnx.export(model, tuple(x.values()), "out/m.onnx", dynamo=False, input_names=list(x),
    output_names=["embedding"], dynamic_axes={name: {0: "batch", 1: "sequence"} for name in x})
numpy.savez("out/x.npz", **x)
numpy.savez("out/y.npz", embedding=model(**x).detach())
"""
POLICY = """
environment.build = %s
suites.accuracy.models = [
    { name = "against_base", path = "out/m.onnx" },
    { name = "against_torch", path = "out/m.onnx", inputs = "out/x.npz", expected = "out/y.npz" },
]
"""
MEAN = "(tokens * mask).sum(1) / mask.sum(1)"
CHANGES = {
    "the same mean, written otherwise": "(tokens * (mask / mask.sum(1, keepdim=True))).sum(1)",
    "CLS pooling": "tokens[:, 0]",
}


def main(python, folder):
    def run(*command):
        variables = os.environ | {"ULPGATE_CACHE": str(folder.with_name("cache"))}
        return subprocess.run(command, cwd=folder, env=variables, stdout=subprocess.PIPE).stdout

    folder.mkdir()
    (folder / "ulpgate.toml").write_text(POLICY % json.dumps(shlex.join([python, "export.py"])))
    (folder / ".gitignore").write_text("out/\n")
    (folder / "export.py").write_text(EXPORT.replace("MEAN", MEAN))
    run("git", "init", "--initial-branch", "main")
    run("git", "add", ".")
    run("git", "-c", "user.name=benchmark", "-c", "user.email=", "commit", "-m", "Export")
    for change, pooling in CHANGES.items():
        (folder / "export.py").write_text(EXPORT.replace("MEAN", pooling))
        verdict = json.loads(run(sys.executable, "-m", "ulpgate", "run", "--json", "--no-locate"))
        print(f"{change}: {verdict['state']}")
        for finding in verdict["findings"]:
            print(f"    {finding['case']} {finding['kind']}: {finding['summary']}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(str(Path(sys.argv[1]).absolute()), Path(scratch, "repository"))
