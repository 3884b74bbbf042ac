"""Lists this machine's GPUs, by asking their drivers."""

import csv
import subprocess
from dataclasses import dataclass
from pathlib import Path

SYSFS = Path("/sys")
INTEL = "0x8086"


@dataclass(frozen=True)
class Gpu:
    name: str
    architecture: str = ""
    memory: int = 0
    """Bytes, or 0 if the driver does not tell."""
    driver: str = ""


def gpus(sysfs: Path = SYSFS) -> list[Gpu]:
    """In the order of their indices. Intel's are mostly built into the CPU, so they come last."""
    return _nvidia() or _amd(sysfs) or _intel(sysfs)


def _nvidia() -> list[Gpu]:
    fields = "name,compute_cap,memory.total,driver_version"
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits"]
    try:
        table = subprocess.check_output(command, text=True, timeout=20, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.SubprocessError):
        return []
    rows = [row for row in csv.reader(table.splitlines(), skipinitialspace=True) if len(row) == 4]
    return [
        Gpu(name, f"sm_{version.replace('.', '')}", _number(mebibytes) * 2**20, f"NVIDIA {driver}")
        for name, version, mebibytes, driver in rows
    ]


def _amd(sysfs: Path) -> list[Gpu]:
    found = []
    nodes = (sysfs / "class/kfd/kfd/topology/nodes").glob("*")
    for node in sorted(nodes, key=lambda node: _number(node.name)):
        properties = _properties(node)
        # Decimal MMmmss, where a name spells the minor and the step in hex: 90010 is gfx90a.
        if version := properties.get("gfx_target_version"):
            device = sysfs / f"class/drm/renderD{properties.get('drm_render_minor')}/device"
            banks = (_properties(bank) for bank in node.glob("mem_banks/*"))
            gpu = Gpu(
                _read(device / "product_name") or f"AMD {properties.get('device_id', 0):#06x}",
                f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}",
                sum(bank.get("size_in_bytes", 0) for bank in banks),
                f"amdgpu {_read(sysfs / 'module/amdgpu/version')}".strip(),
            )
            found.append(gpu)
    return found


def _intel(sysfs: Path) -> list[Gpu]:
    devices = sorted(sysfs.glob("class/drm/renderD*/device"))
    return [Gpu(f"Intel {_read(d / 'device')}") for d in devices if _read(d / "vendor") == INTEL]


def _properties(folder: Path) -> dict[str, int]:
    lines = (line.partition(" ") for line in _read(folder / "properties").splitlines())
    return {name: _number(value) for name, _, value in lines}


def _number(text: str) -> int:
    return int(text) if text.isdecimal() else 0


def _read(file: Path) -> str:
    try:
        return file.read_text(errors="replace").strip()
    except OSError:  # A container may not read the GPUs that it was not given.
        return ""
