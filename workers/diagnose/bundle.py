"""Packs a reproducer into a zip file that runs without ulpgate."""

import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx

from ulpgate.config.command_line import COMMAND_LINE
from ulpgate.messages.results import CaseResult
from ulpgate.stats.error_statistics import Array, Errors, Pair
from ulpgate.stats.tolerance import Budget, Elementwise, Limit
from ulpgate.wording import quantity
from workers.checks.assignment import Assignment
from workers.diagnose.state import Reproducer
from workers.diagnose.subgraph_runner import SubgraphRunner
from workers.graph.arrays import Arrays, is_float, save_arrays
from workers.graph.files import external_tensors
from workers.graph.staging import MOVED_WEIGHTS, external_bytes, with_weights_inside
from workers.probe.main import BUILT_IN
from workers.runtime.adapter_options import adapter_options
from workers.runtime.loaded_model import fit_inputs
from workers.runtime.probe_client import PROBE

MOST_BYTES = 16 * 2**20
SCRIPT = Path(__file__).with_name("reproduce.py")

README = """\
{case}: {summary}

{command}

It exits with 0 once the runtime is mended. model.onnx is cut from the graph that failed, so a fault
in the graph itself stays in it. case.json holds the limits, the runtime's options and variables,
and the hardware and software on which the fault was seen. Only the elements that compared.npz marks
count.
"""
PLAIN = "With NumPy and {runtime} installed, run:\n\n    python reproduce.py"
IN_CHECKOUT = """\
The runtime is the repository's own {runtime}. In a built checkout{commit},
with its environment active, run:

    python /path/to/this/folder/reproduce.py"""
ELSEWHERE = """

Anywhere else it runs plain ONNX Runtime, which tells whether the fault lies beneath the adapter,
and exits with 3."""


def pack(
    reproducer: Reproducer, runner: SubgraphRunner, assignment: Assignment, failure: CaseResult
) -> tuple[bytes, list[str]]:
    """The zip file, and a note on each thing that was too large to go in it."""
    model = runner.cutter.model(reproducer.piece, reproducer.inputs)
    pairs = reproducer.pairs
    contents = {
        "inputs.npz": _npz(fit_inputs(model.graph, reproducer.inputs)),
        "expected.npz": _npz({name: pair.expected for name, pair in pairs.items()}),
        "compared.npz": _npz({name: _compared_mask(pair) for name, pair in pairs.items()}),
    }

    notes = []
    weights = external_bytes(model)
    if weights + model.ByteSize() + sum(map(len, contents.values())) <= MOST_BYTES:
        model = with_weights_inside(model, runner.folder)
    elif weights:
        size, advice = quantity(weights, "B"), _where_to_get_weights(model, runner)
        notes.append(f"The bundle leaves out {size} of weights. {advice}")

    files, room = {}, MOST_BYTES
    for name, content in {"model.onnx": model.SerializeToString(), **contents}.items():
        if len(content) <= room:
            files[name], room = content, room - len(content)
        else:
            notes.append(f"The bundle leaves out {name}, which has {quantity(len(content), 'B')}.")

    files["case.json"] = _description(reproducer, model, assignment, failure).encode()
    files["README.txt"] = _readme(assignment, failure, notes).encode()
    files[SCRIPT.name] = SCRIPT.read_bytes()
    files |= {f"ulpgate_probe/{file.name}": file.read_bytes() for file in PROBE.parent.glob("*.py")}
    return _zip(files), notes


def _where_to_get_weights(model: onnx.ModelProto, runner: SubgraphRunner) -> str:
    files = sorted({place["location"] for _, place in external_tensors(model)})
    if MOVED_WEIGHTS in files:
        return f"It cannot run without them; {runner.path.name} has them under the same names."
    return f"Copy {', '.join(files)} into it from beside {runner.path.name}."


def _compared_mask(pair: Pair) -> Array:
    """True for the elements to compare: all but padding and those that are NaN on both sides."""
    rows = np.zeros((pair.row_count, pair.shape[-1]), bool)
    rows[pair.real_rows()] = True
    compared = rows.reshape(pair.expected.shape)
    if pair.is_comparable and is_float(pair.expected.dtype):
        compared &= ~(np.isnan(pair.expected) & np.isnan(pair.actual))
    return compared


def _as_json(limit: Limit, pair: Pair) -> dict[str, float]:
    """A limit in absolute numbers, as reproduce.py reads it."""
    if isinstance(limit, Elementwise):
        return {"atol": limit.atol, "rtol": limit.rtol}
    if isinstance(limit, Budget):
        most = limit.most_differing(Errors([pair]).compared if pair.is_comparable else 0)
        counted = {} if limit.changed_share is None else {"differing": most}
        return {"rms_error": limit.factor * limit.rounding_error, **counted}
    itself = Pair(pair.expected, pair.expected, pair.mask)
    return {"rms_error": limit.rms * max(Errors([itself]).largest, limit.largest)}


def _description(
    reproducer: Reproducer, model: onnx.ModelProto, assignment: Assignment, failure: CaseResult
) -> str:
    target, pairs = assignment.target, reproducer.pairs
    description = {
        "case": failure.case,
        "commit": assignment.head.sha,
        "runtime": target.runtime,
        "options": adapter_options(target, lambda: model),
        "env": target.env,
        "outputs": reproducer.piece.outputs,
        "limits": {name: _as_json(it, pairs[name]) for name, it in reproducer.limits.items()},
        **assignment.fingerprint.model_dump(),
    }
    return json.dumps(description, indent=2) + "\n"


def _readme(assignment: Assignment, failure: CaseResult, notes: Sequence[str]) -> str:
    runtime, sha = assignment.target.runtime, assignment.head.sha
    if runtime in BUILT_IN:
        command = PLAIN
    elif runtime == COMMAND_LINE:
        command, runtime = IN_CHECKOUT, "command line"
    else:
        command, runtime = IN_CHECKOUT + ELSEWHERE, f"adapter, {runtime}"
    text = README.format(
        case=failure.case,
        summary=failure.cause.summary if failure.cause else "its error has grown since base",
        command=command.format(runtime=runtime, commit=f" of {sha}" if sha else ""),
    )
    return text + "".join(f"\n{note}\n" for note in notes)


def _npz(arrays: Arrays) -> bytes:
    file = io.BytesIO()
    save_arrays(file, arrays)
    return file.getvalue()


def _zip(files: Mapping[str, bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()
