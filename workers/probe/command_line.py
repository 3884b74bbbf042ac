"""The adapter for a runtime that has only a command line: it compiles once, and runs on files.

Its options come from workers/runtime/adapter_options.py. A template is split into words before
anything is put in it, and no shell reads it, so a name or a path is only ever text in one word.
"""

import math
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

PLACEHOLDER = re.compile(r"(?<!\$)\{([a-z.]+)\}")
NUMBER = re.compile(r"-?(\d+(,\d{3}(?!\d))*\.?\d*|\.\d+)([eE][-+]?\d+)?")
SECONDS = {"ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9}
NOT_FOUND, NOT_EXECUTABLE = 127, 126  # As a shell has them.


class CommandError(Exception):
    """A command has failed. What it printed tells why, and a traceback of ours would not."""

    def __init__(self, log: str, exit_code: int = 1) -> None:
        super().__init__(log)
        self.exit_code = exit_code


class Commands:
    def __init__(self, model_path: str, options: dict[str, Any]) -> None:
        self.options = options
        self.inputs, self.outputs = options["inputs"], options["outputs"]
        self.is_raw = options["format"] == "raw"
        self.reported_seconds: float | None = None
        if not all(each["is_numeric"] for each in self.inputs + self.outputs):
            raise NotImplementedError("a command line does not support sequences or strings")
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)
        self.fields = {
            "model": model_path,
            "graph": options["graph"],
            "folder": str(self.folder),
            "artifact": str(self.folder / "artifact"),
        }
        named = set(PLACEHOLDER.findall(str(options["compile"])))
        # Only a compiler that is told the shapes reads them, and so compiles once for each.
        shapes = options["shapes"] if named & {"input.shape", "input.dims"} else {}
        self.compile_log, self.run_log = self._execute("compile", shapes), ""
        print(self.compile_log, end="")
        self.artifact_size = self._artifact_size() if "artifact" in named else None

    def __call__(self, inputs: dict[str, Any]) -> list[Any]:
        for number, each in enumerate(self.inputs):
            self._write(self._file("input", number), inputs[each["name"]])
        files = [self._file("output", number) for number in range(len(self.outputs))]
        for file in files:  # Or a command that wrote nothing would seem to repeat its last answer.
            file.unlink(missing_ok=True)

        shapes = {name: array.shape for name, array in inputs.items()}
        is_first, self.run_log = not self.run_log, self._execute("run", shapes)
        if is_first:
            print(self.run_log, end="")
        if self.options["time"]:
            self.reported_seconds = self._seconds()
        return [self._read(*each, shapes) for each in zip(files, self.outputs, strict=True)]

    def describe(self) -> dict[str, Any]:
        metrics: dict[str, Any] = {}
        if self.artifact_size is not None:
            metrics["artifact_size"] = {"value": self.artifact_size, "unit": "B"}
        for name, pattern in self.options["metrics"].items():
            value, unit = figure(f"metrics.{name}", pattern, self.compile_log + self.run_log)
            metrics[name] = {"value": value, "unit": unit}
        kernels = {"kernel": int(metrics["kernels"]["value"])} if "kernels" in metrics else {}
        return {"metrics": metrics, "kernels": kernels}

    def _execute(self, step: str, shapes: dict[str, Any]) -> str:
        """Run a step's commands in turn, and give what they printed."""
        log = ""
        for command in self.options[step]:
            words = [word for group in command for word in self._expanded(group, shapes)]
            exit_code, printed = execute(words)
            log += f"$ {shlex.join(words)}\n" * bool(exit_code) + printed
            if exit_code:
                # The folder's name is new each time, and would make one cause look like many.
                raise CommandError(log.replace(f"{self.folder}/", ""), exit_code)
        return log

    def _expanded(self, group: list[str], shapes: dict[str, Any]) -> Iterator[str]:
        kinds = {name.partition(".")[0] for word in group for name in PLACEHOLDER.findall(word)}
        repeats: list[dict[str, str]] = [{}]
        for kind, tensors in (("input", self.inputs), ("output", self.outputs)):
            if kind in kinds:
                repeats = [self._about(kind, *each, shapes) for each in enumerate(tensors)]
        return (filled(word, self.fields | fields) for fields in repeats for word in group)

    def _about(self, kind: str, number: int, tensor: Any, shapes: dict[str, Any]) -> dict[str, str]:
        dims = [str(size) for size in shapes.get(tensor["name"], ())]
        return {
            kind: str(self._file(kind, number)),
            f"{kind}.name": tensor["name"],
            f"{kind}.type": tensor["type"],
            f"{kind}.shape": "x".join(dims),
            f"{kind}.dims": ",".join(dims),
        }

    def _file(self, kind: str, number: int) -> Path:
        return self.folder / f"{kind}_{number}.{'bin' if self.is_raw else 'npy'}"

    def _write(self, file: Path, array: Any) -> None:
        if self.is_raw:
            array.tofile(file)
        else:  # Few readers outside NumPy take Fortran's order.
            np.save(file, np.asarray(array, order="C"))

    def _read(self, file: Path, output: Any, shapes: dict[str, Any]) -> Any:
        name = output["name"]
        if not file.is_file():
            raise CommandError(f"error: the command wrote no file for the output {name!r}")
        try:
            if self.is_raw:
                values = np.frombuffer(file.read_bytes(), output["dtype"] or "O")
                return values.reshape(self._raw_shape(output, shapes))
            with file.open("rb") as content:
                return np.lib.format.read_array(content)
        except Exception as error:  # A damaged header fails in many ways.
            raise CommandError(f"error: the output {name!r} cannot be read: {error}") from None

    def _raw_shape(self, output: Any, shapes: dict[str, Any]) -> list[int]:
        """A free size is that of an input's axis of its name. One more follows from the count."""
        sizes = {
            dim: size
            for each in self.inputs
            for dim, size in zip(each["dims"] or (), shapes[each["name"]], strict=False)
            if dim
        }
        dims = output["dims"]
        shape = [it if isinstance(it, int) else sizes.get(it, -1) for it in dims or ()]
        if dims is None or shape.count(-1) > 1:
            raise ValueError("a raw file has no shape, and the graph does not support finding it")
        return shape

    def _seconds(self) -> float:
        number, unit = figure("time", self.options["time"], self.run_log)
        if unit not in ("", "s") or number <= 0:
            raise CommandError(f"error: `time` found {number:g} {unit}, which is no time")
        return number

    def _artifact_size(self) -> int:
        """A compiler may add an extension to the name, or make a folder of it."""
        made = list(self.folder.glob("artifact*"))
        if not made:
            raise CommandError("error: the compiler wrote no artifact")
        files = [*made, *self.folder.glob("artifact*/**/*")]
        return sum(file.stat().st_size for file in files if file.is_file())


def filled(word: str, fields: dict[str, str]) -> str:
    text = PLACEHOLDER.sub(lambda match: fields[match[1]], word)
    if text.startswith(("-", "@")) and PLACEHOLDER.match(word):
        raise CommandError(f"error: the name {text!r} would be taken for an option")
    return text


def execute(words: list[str]) -> tuple[int, str]:
    # A file, since a pipe would stay open for as long as any daemon that the command starts.
    with tempfile.TemporaryFile() as log:
        try:
            exit_code = subprocess.call(words, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        except FileNotFoundError:
            return NOT_FOUND, f"{words[0]}: command not found\n"
        except OSError as error:
            return NOT_EXECUTABLE, f"{words[0]}: {error.strerror}\n"
        log.seek(0)
        return exit_code, log.read().decode(errors="replace")


def figure(option: str, pattern: str, log: str) -> tuple[float, str]:
    """The number in the groups of the last match, and its unit. A time is in seconds."""
    matches = list(re.finditer(pattern, log, re.MULTILINE))
    text = " ".join(matches[-1].groups("")) if matches else ""
    found = NUMBER.search(text)
    if not found or not math.isfinite(number := float(found[0].replace(",", ""))):
        raise CommandError(f"error: `{option}` finds no number in what the commands printed")
    unit = text.replace(found[0], "", 1).strip()
    if NUMBER.search(unit):  # As in `0,25` or `1m30s`.
        raise CommandError(f"error: `{option}` finds {text!r}, which is not one number")
    return (number * SECONDS[unit], "s") if unit in SECONDS else (number, unit)


load = Commands
