"""Says what a runner is: its hardware, which splits a history, and its software, which does not."""

import contextlib
import json
import platform
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from workers.host import process
from workers.host.gpus import gpus
from workers.host.workspace import Workspace

PACKAGES_SCRIPT = Path(__file__).parents[1] / "probe/packages.py"
CPUINFO = Path("/proc/cpuinfo")

# The flags that choose a runtime's kernels. Most others come and go with microcode and kernels.
INSTRUCTION_SETS = {
    "sse4_2": "SSE4.2",
    "avx": "AVX",
    "avx2": "AVX2",
    "fma": "FMA",
    "f16c": "F16C",
    "avx_vnni": "AVX-VNNI",
    "avx512f": "AVX-512",
    "avx512_vnni": "AVX512-VNNI",
    "avx512_bf16": "AVX512-BF16",
    "avx512_fp16": "AVX512-FP16",
    "amx_int8": "AMX-INT8",
    "amx_bf16": "AMX-BF16",
    "amx_fp16": "AMX-FP16",
    "asimd": "NEON",
    "asimdhp": "FP16",
    "asimddp": "DotProd",
    "i8mm": "I8MM",
    "bf16": "BF16",
    "sve": "SVE",
    "sve2": "SVE2",
    "sme": "SME",
}
RUNTIME_PACKAGES = re.compile(
    r"python|numpy|onnx|torch|triton|jax(lib)?|(apache-)?tvm|openvino|migraphx"
    r"|(ort-nightly|onnxruntime|tensorrt|iree|rocm|nvidia-(cudnn|cublas|cuda-runtime))(-.+)?"
)
# Each of these unpacks into the same `onnxruntime` folder. Plugins and add-ons have their own.
ORT_DISTRIBUTIONS = re.compile(r"(onnxruntime|ort-nightly)(?!-(ep-|extensions|genai|tools)).*")


def hardware(device: int | None = None) -> dict[str, str]:
    """The same on every host of one kind. With `device`, only that GPU counts."""
    found = gpus() if device is None else gpus()[device : device + 1]
    facts = {
        **processor(CPUINFO.read_text(errors="replace") if CPUINFO.exists() else ""),
        "architecture": _kinds(gpu.architecture for gpu in found) or platform.machine(),
        "gpu": _kinds(gpu.name for gpu in found),
        # Drivers reserve a few MiB more or less.
        "gpu_memory": _kinds(f"{gpu.memory / 2**30:.0f} GiB" for gpu in found if gpu.memory),
    }
    return {name: value for name, value in facts.items() if value}


def processor(cpuinfo: str) -> dict[str, str]:
    lines = (line.partition(":") for line in cpuinfo.partition("\n\n")[0].splitlines())
    fields = {name.strip(): " ".join(value.split()) for name, _, value in lines}
    name = fields.get("model name") or _brand()
    # A hypervisor may give several generations one name, and Arm's have none.
    numbers = ("cpu family", "model", "CPU implementer", "CPU part")
    detail = ", ".join(f"{key.split()[-1]} {fields[key]}" for key in numbers if key in fields)
    flags = (fields.get("flags") or fields.get("Features", "")).split()
    return {
        "cpu": f"{name} ({detail})" if detail else name,
        "instruction_sets": " ".join(
            title for flag, title in INSTRUCTION_SETS.items() if flag in flags
        ),
    }


def software(workspace: Workspace) -> dict[str, str]:
    """The system, the driver and the workspace's packages, as far as they can be found."""
    packages = _packages(workspace)
    facts = {"os": _system(), "driver": _kinds(gpu.driver for gpu in gpus()), **packages}
    if len(rivals := [name for name in packages if ORT_DISTRIBUTIONS.fullmatch(name)]) > 1:
        facts["warning"] = (
            f"{' and '.join(rivals)} share this environment and overwrite each other's files: "
            "uninstall all of them, then install one"
        )
    return {name: value for name, value in facts.items() if value}


def device_variables(index: int) -> dict[str, str]:
    """The variables that show a job one GPU, counted as `nvidia-smi` or `rocminfo` counts."""
    return {
        "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
        "CUDA_VISIBLE_DEVICES": str(index),
        "ROCR_VISIBLE_DEVICES": str(index),
        # HIP chooses among what ROCR leaves, and would otherwise obey CUDA's variable.
        "HIP_VISIBLE_DEVICES": "0",
        "ZE_AFFINITY_MASK": str(index),
    }


def _packages(workspace: Workspace) -> dict[str, str]:
    with process.unlogged():
        log = workspace.run([workspace.python, str(PACKAGES_SCRIPT)], timeout=60).log
    for line in reversed(log.splitlines()):  # A container's entry point may print too.
        with contextlib.suppress(ValueError, AttributeError):
            versions = {
                re.sub(r"[-_.]+", "-", name).lower(): str(version)
                for name, version in json.loads(line).items()
            }
            return {
                name: versions[name]
                for name in sorted(versions)
                if RUNTIME_PACKAGES.fullmatch(name)
            }
    return {}


def _system() -> str:
    kernel = f"{platform.system()} {platform.release()}"
    with contextlib.suppress(OSError):
        return f"{platform.freedesktop_os_release()['PRETTY_NAME']}, {kernel}"
    return kernel


def _brand() -> str:
    if platform.system() == "Darwin":
        return subprocess.getoutput("sysctl -n machdep.cpu.brand_string")
    return platform.machine()


def _kinds(values: Iterable[str]) -> str:
    return ", ".join(sorted(set(values) - {""}))
