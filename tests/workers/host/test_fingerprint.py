import platform
import socket
from importlib.metadata import version

import pytest

from ulpgate.config.sections import Environment
from workers.host import fingerprint
from workers.host.gpus import Gpu, gpus
from workers.host.workspace import Workspace


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def nvidia_smi(tmp_path, monkeypatch):
    def prints(*lines, status=0):
        echoes = "".join(f"echo '{line}'\n" for line in lines)
        write(tmp_path / "bin/nvidia-smi", f"#!/bin/sh\n{echoes}exit {status}")
        (tmp_path / "bin/nvidia-smi").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    return prints


def test_hardware_is_stable_and_names_no_host():
    hardware = fingerprint.hardware()
    assert hardware == fingerprint.hardware()
    assert hardware["cpu"] and hardware["architecture"]
    assert socket.gethostname() not in hardware.values()


def test_clock_microcode_and_mitigations_do_not_split_a_history():
    def cpuinfo(clock, flags):
        return f"cpu family : 6\nmodel : 143\nmodel name : Xeon\ncpu MHz : {clock}\nflags : {flags}"

    one = fingerprint.processor(cpuinfo(2000, "amx_int8 avx2 avx512_vnni"))
    assert one == fingerprint.processor(cpuinfo(3100, "avx512_vnni avx2 amx_int8 md_clear"))
    assert one == {
        "cpu": "Xeon (family 6, model 143)",
        "instruction_sets": "AVX2 AVX512-VNNI AMX-INT8",
    }


def test_an_arm_cpu_is_known_by_its_part():
    facts = fingerprint.processor(
        "Features : fp asimd i8mm\nCPU implementer: 0x41\nCPU part: 0xd40"
    )
    assert facts["cpu"].endswith("(implementer 0x41, part 0xd40)")
    assert facts["instruction_sets"] == "NEON I8MM"


def test_each_nvidia_gpu_has_its_own_hardware(nvidia_smi):
    nvidia_smi("NVIDIA H100 80GB HBM3, 9.0, 81559, 580.1", "NVIDIA GB10, 12.1, [N/A], 580.1")
    first, second = fingerprint.hardware(0), fingerprint.hardware(1)
    assert (first["architecture"], first["gpu_memory"]) == ("sm_90", "80 GiB")
    assert (second["architecture"], second["gpu"]) == ("sm_121", "NVIDIA GB10")
    assert "gpu_memory" not in second
    assert "580.1" not in str(fingerprint.hardware())


def test_amd_gpus_are_read_from_the_drivers_topology(tmp_path, nvidia_smi):
    nvidia_smi("NVIDIA-SMI has failed", status=9)
    nodes = tmp_path / "class/kfd/kfd/topology/nodes"
    write(nodes / "0/properties", "gfx_target_version 0")
    write(nodes / "2/properties", "gfx_target_version 90010\ndrm_render_minor 128")
    write(nodes / "2/mem_banks/0/properties", f"size_in_bytes {64 * 2**30}")
    write(tmp_path / "class/drm/renderD128/device/product_name", "Instinct MI250\n")
    write(nodes / "10/properties", "gfx_target_version 110000\ndevice_id 29768")
    assert gpus(tmp_path) == [
        Gpu("Instinct MI250", "gfx90a", 64 * 2**30, "amdgpu"),
        Gpu("AMD 0x7448", "gfx1100", 0, "amdgpu"),
    ]


def test_software_is_that_of_the_workspace(tmp_path):
    software = fingerprint.software(Workspace(tmp_path))
    assert software["python"] == platform.python_version()
    assert software["onnxruntime"] == version("onnxruntime")
    assert "os" in software and "warning" not in software and "pytest" not in software


@pytest.mark.parametrize(
    ("package", "warns"), [("onnxruntime_gpu", True), ("onnxruntime-ep-webgpu", False)]
)
def test_two_distributions_of_onnx_runtime_give_a_warning(tmp_path, package, warns):
    write(tmp_path / "site/extra-1.0.dist-info/METADATA", f"Name: {package}\nVersion: 1.0\n")
    workspace = Workspace(tmp_path, extra=(("PYTHONPATH", str(tmp_path / "site")),))
    software = fingerprint.software(workspace)
    assert software[package.replace("_", "-")] == "1.0"
    assert ("onnxruntime and onnxruntime-gpu" in software.get("warning", "")) == warns


@pytest.mark.parametrize("python", ["no-such-python", "false", "echo"])
def test_software_survives_a_broken_environment(tmp_path, python):
    software = fingerprint.software(Workspace(tmp_path, environment=Environment(python=python)))
    assert "os" in software and "python" not in software


def test_hip_counts_among_the_gpus_that_rocr_leaves():
    variables = fingerprint.device_variables(3)
    assert variables["CUDA_VISIBLE_DEVICES"] == variables["ROCR_VISIBLE_DEVICES"] == "3"
    assert variables["HIP_VISIBLE_DEVICES"] == "0"
