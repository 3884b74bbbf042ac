"""Runs the model in this folder and judges its outputs. Needs only NumPy and the runtime.

Exits with 0 if the fault is gone, and with 3 if the runtime that had it was not tested.
See README.txt.
"""

import errno
import faulthandler
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

HERE = Path(__file__).resolve().parent
if TYPE_CHECKING:
    from workers.probe import command_line, fallback, loading, wire
    from workers.probe.main import find_adapter
else:  # The bundle has a copy of that package.
    sys.path.insert(0, str(HERE))
    from ulpgate_probe import command_line, fallback, loading, wire
    from ulpgate_probe.main import find_adapter

FAILED, NOT_TESTED = 1, 3
PASSED = 100  # Only between this script's two processes.
DIRECT = "--direct"


class NotTestedError(Exception):
    pass


def packed(name: str) -> Path:
    if not (HERE / name).exists():
        raise NotTestedError(f"{name} was too large for this bundle")
    return HERE / name


def read(name: str) -> dict[str, Any]:
    with np.load(packed(name)) as arrays:
        return dict(arrays)


def widened(array: Any) -> Any:
    if array.dtype.kind == "V" and array.itemsize == 2:  # bfloat16 is the top half of a float32.
        array = (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return array.astype(np.float64)


def judge(actual: Any, expected: Any, compared: Any, limit: dict[str, float]) -> tuple[bool, str]:
    if actual.shape != expected.shape:
        return False, f"has shape {actual.shape}, not {expected.shape}"
    actual, expected = widened(actual)[compared], widened(expected)[compared]
    finite = np.isfinite(actual) & np.isfinite(expected)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
        return False, "differs from the reference in NaN or infinities"
    error = np.abs(actual[finite] - expected[finite])
    if (differing := np.count_nonzero(error)) > limit.get("differing", np.inf):
        return False, f"{differing} elements differ, limit {limit['differing']:.3g}"
    if "rms_error" in limit:
        rms = np.sqrt(np.square(error).sum() / max(error.size, 1))
        return rms <= limit["rms_error"], f"RMS error {rms:.3g}, limit {limit['rms_error']:.3g}"
    wrong = int((error > limit["atol"] + limit["rtol"] * np.abs(expected[finite])).sum())
    return wrong == 0, f"{wrong} of {error.size} elements are past {limit}"


def adapter(runtime: str) -> tuple[Any, str]:
    """The runtime's adapter. If the repository's own is not found: ONNX Runtime's, and why."""
    try:
        return find_adapter(runtime), ""
    except ModuleNotFoundError as error:
        if error.name != runtime.partition(":")[0].partition(".")[0]:
            raise
    return find_adapter("onnxruntime"), f"it is not in {Path.cwd()}, so this ran ONNX Runtime alone"


def fell_back(model: Any, provider: str) -> str:
    placement = model.describe().get("placement")
    why = fallback.fell_back(provider, placement or {})
    return f"it {why}" if why else ""


def run(case: dict[str, Any]) -> bool:
    load, absent = adapter(case["runtime"])
    inputs = read("inputs.npz")
    options = {**case["options"], "describe": True}
    model = loading.Loaded(load, str(packed("model.onnx")), options, loading.shapes_of(inputs))
    answer = model(inputs)
    named = answer if isinstance(answer, dict) else dict(zip(case["outputs"], answer, strict=False))
    print("The model loaded and ran.")

    passed = True
    for name, limit in case["limits"].items():
        expected, compared = read("expected.npz")[name], read("compared.npz")[name]
        right, words = False, "is absent"
        if name not in named and name.removesuffix("[]") in named:  # A sequence, a map or text.
            named[name] = wire.flattened(named[name.removesuffix("[]")])
        if named.get(name) is not None:
            right, words = judge(np.asarray(named[name]), expected, compared, limit)
        print(f"{'passed' if right else 'FAILED'}: {name!a}: {words}")
        passed &= bool(right)
    if why := absent or fell_back(model, case["options"]["provider"]):
        raise NotTestedError(why)
    return passed


def run_directly(case: dict[str, Any]) -> int:
    faulthandler.enable()
    sys.path.insert(1, str(Path.cwd()))
    try:
        return PASSED if run(case) else FAILED
    except command_line.CommandError as error:
        print(error)
        if error.exit_code != command_line.NOT_FOUND:
            return FAILED
        why = "one of its programs was not found"
    except NotTestedError as error:
        why = str(error)
    except OSError as error:
        if error.errno != errno.ENODEV:  # An adapter's way to say that its device is absent.
            raise
        why = str(error.strerror)
    print(f"NOT TESTED: {case['runtime']}: {why}. See README.txt.")
    return NOT_TESTED


def main() -> int:
    """The runtime gets a process of its own, since it may end one with any code, 0 included."""
    case = json.loads((HERE / "case.json").read_text(encoding="utf-8"))
    if DIRECT in sys.argv:
        return run_directly(case)
    code = subprocess.call([sys.executable, __file__, DIRECT], env=os.environ | case["env"])
    if code < 0:
        os.kill(os.getpid(), -code)
    if code not in (PASSED, FAILED, NOT_TESTED):
        print(f"FAILED: the runtime ended its process with code {code}")
    return {PASSED: 0, NOT_TESTED: NOT_TESTED}.get(code, FAILED)


if __name__ == "__main__":
    sys.exit(main())
