"""Looks at a checkout, and drafts an ulpgate.toml that works there."""

import re
import shlex
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ulpgate.config import starter_models
from ulpgate.config.sections import FILE_NAME
from ulpgate.config.starter_models import FoundModels, quoted

_REQUIREMENTS = (
    "requirements.txt",
    *(f"requirements{mark}{use}.txt" for use in ("dev", "test") for mark in "-_/"),
    *(f"{use}-requirements.txt" for use in ("dev", "test")),
    "tests/requirements.txt",
)
_NOT_OURS = {"node_modules", "site-packages", "third_party", "3rdparty", "vendor", "external"}

_HEADER = "# What ulpgate tests on every pull request. Try it here with `ulpgate run`."
_NO_ENVIRONMENT = """\
# With no set-up, the ONNX Runtime that came with ulpgate is tested. To test your own:
# [environment]
# setup = "python3 -m venv $ULPGATE_ENV && $ULPGATE_ENV/bin/pip install -r requirements.txt"
# key = ["requirements.txt"]"""
_TARGET = """\
# A queue of runners, and the runtime that is tested there.
[targets.cpu]
provider = "cpu"  # any ONNX Runtime provider; or runtime = "ci.adapter:load" for your own"""
_CATALOGUE = """\
# Compares every output with an fp32 reference. This model is built in, and needs no download.
[suites.accuracy]
models = ["seeded_tiny_bert_fp16"]  # or "distilgpt2_fp16", or "models/yours.onnx\""""
_PYTEST = """\
# Any command whose results ulpgate can read.
[suites.unit]
command = "python -m pytest --junitxml=ulpgate-unit.xml"
results = "ulpgate-unit.xml\""""
_CTEST = """\
[suites.ctest]
command = "ctest --test-dir build --output-junit ulpgate-ctest.xml"
results = "build/ulpgate-ctest.xml\""""
_MORE = """\
# Small graphs with known answers, for those who ship a runtime, a compiler or an optimiser.
# They test your code only if the target's `runtime` or the set-up brings it in.
# [suites.generated]
# [suites.verify]

# Times base and head in turns, and blocks a confirmed slowdown.
# [suites.performance]
# models = [{model}]"""


@dataclass(frozen=True)
class Survey:
    models: FoundModels
    requirements: list[str]
    is_package: bool
    has_pytest: bool
    has_ctest: bool
    test_packages: list[str]
    """What pyproject.toml's dependency groups and extras for testing ask for."""

    @property
    def tests_repository(self) -> bool:
        return bool(self.models.paths or self.requirements or self.has_pytest or self.has_ctest)


def survey(root: Path, names: list[str], ignored_models: Sequence[str] = ()) -> Survey:
    own = sorted(filter(_is_ours, names), key=lambda name: (name.count("/"), name))

    def text(name: str) -> str:
        path = root / name
        return path.read_text(errors="replace") if name in own and path.is_file() else ""

    return Survey(
        models=starter_models.survey(root, own, list(filter(_is_ours, ignored_models))),
        requirements=[name for name in _REQUIREMENTS if text(name)],
        is_package=bool(re.search(r"^\[project\]", text("pyproject.toml"), re.MULTILINE)),
        has_pytest=any(re.search(r"(^|/)test_[^/]*\.py$|_test\.py$", name) for name in own),
        has_ctest=bool(
            re.search(r"(?i)enable_testing|include\s*\(\s*CTest", text("CMakeLists.txt"))
        ),
        test_packages=_test_packages(text("pyproject.toml")),
    )


def _test_packages(pyproject: str) -> list[str]:
    """pip's arguments for every list that brings pytest or its plugins, or is named for tests."""

    def for_tests(lists: dict[str, Any]) -> list[str]:
        return [name for name in lists if name.startswith("test") or "pytest" in str(lists[name])]

    with suppress(tomllib.TOMLDecodeError, AttributeError, TypeError):  # pip will name the fault.
        tables = tomllib.loads(pyproject)
        tools, extras = (
            tables.get("tool", {}),
            tables.get("project", {}).get("optional-dependencies"),
        )
        # pip cannot read these tools' own tables.
        foreign = {"uv": tools.get("uv", {}).get("dev-dependencies", [])}
        for name, group in tools.get("poetry", {}).get("group", {}).items():
            foreign[name] = list(group.get("dependencies", {}))
        return [
            *(f"--group={name}" for name in for_tests(tables.get("dependency-groups", {}))),
            *(f".[{name}]" for name in for_tests(extras or {})),
            *(package for name in for_tests(foreign) for package in foreign[name]),
        ]
    return []


def draft(found: Survey) -> str:
    example = quoted(found.models.paths[0] if found.models.paths else "seeded_tiny_bert_fp16")
    parts = [
        _HEADER,
        _environment(found),
        _TARGET,
        starter_models.suites(found.models) if found.models.paths else _CATALOGUE,
        _PYTEST if found.has_pytest else "",
        _CTEST if found.has_ctest else "",
        _MORE.format(model=example),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _environment(found: Survey) -> str:
    lines = []
    if found.requirements or found.has_pytest:
        # The package itself is installed for its tests, which gives each commit its own set-up.
        installs_itself = found.is_package and found.has_pytest
        packages = [f"-r {name}" for name in found.requirements] + ["."] * installs_itself
        packages += ["numpy"] + ["pytest"] * found.has_pytest
        extra = [each for each in found.test_packages if found.has_pytest and each not in packages]
        packages += [quoted(shlex.quote(each))[1:-1] for each in extra]
        lines += [
            'setup = """',
            '"$ULPGATE_PYTHON" -m venv "$ULPGATE_ENV"',
            *["pip install 'pip>=25.1'"] * any(each.startswith("--group") for each in extra),
            f"pip install {' '.join(packages)}",
            # Asked for by name, it would overwrite a build such as onnxruntime-gpu.
            "python -c 'import onnxruntime' 2>/dev/null || pip install onnxruntime",
            '"""',
        ]
        if not installs_itself:
            key = ", ".join(map(quoted, found.requirements or [FILE_NAME]))
            lines.append(f"key = [{key}]  # the set-up is reused while these are unchanged")
    python = "python" if lines else '"$ULPGATE_PYTHON"'
    builds = ["cmake -S . -B build && cmake --build build"] * found.has_ctest
    builds += [f"{python} {shlex.quote(script)}" for script in found.models.scripts]
    if builds:
        lines.append(f"build = {quoted(' && '.join(builds))}")
    heading = ["# How each commit is made ready to test.", "[environment]"]
    return "\n".join(heading + lines) if lines else _NO_ENVIRONMENT


def _is_ours(name: str) -> bool:
    folders = PurePosixPath(name).parts[:-1]
    return name.isprintable() and not any(f in _NOT_OURS or f.startswith(".") for f in folders)
