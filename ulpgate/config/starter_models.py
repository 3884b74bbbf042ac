"""Finds a checkout's models, built and quantised ones too, and drafts the suites that fit them."""

import json
import mmap
import posixpath
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ulpgate.config.models import Model

MAX_MODELS = 5
_EXPORTS = re.compile(
    r"onnx\.(export|save)|quantize_(dynamic|static)|convert_sklearn|to_onnx\(|main_export"
)
_NAMES_A_MODEL = re.compile(r"""["']((?:[\w.-]+/)*[\w-][\w.-]*\.onnx)["']""")
_NEEDS_AN_ARGUMENT = re.compile(r"""add_argument\(\s*["']\w(?![^)]*nargs=.[?*])|required=True""")
_QUANTISED_NAME = re.compile(r"int[48]|quant|qdq|[_.-]q[2-8]", re.IGNORECASE)
_QUANTISED_OPERATOR = re.compile(rb"uantizeLinear|MatMul(Integer|NBits|Bnb4)")
_CACHE_INPUT = re.compile(rb"past_key_values\.0\.")


@dataclass(frozen=True)
class FoundModels:
    paths: list[str]
    """Files, and globs of test-data folders. The nearest to the root come first."""
    scripts: list[str]
    """Those that write some of the files."""
    twins: dict[str, str | None]
    """Each quantised model, with the float one that it seems to be made from."""
    labelled_data: str | None
    decoders: list[str]
    """Those that take both a prompt and a KV cache."""


def survey(root: Path, own: Sequence[str], ignored: Sequence[str]) -> FoundModels:
    """`own` are the files that git keeps, and `ignored` the ONNX files that it does not."""
    kept = [name for name in own if name.endswith(".onnx") and _has_content(root / name)]
    written = {script: _written_by(root / script, kept, ignored) for script in _scripts(root, own)}
    files = list(dict.fromkeys([*kept, *(name for each in written.values() for name in each)]))
    folders = {name.partition("/test_data_set")[0] for name in own if "/test_data_set" in name}
    in_folders = [name for name in files if posixpath.dirname(name) in folders]
    zoos = (PurePosixPath(name).parent.with_name("*").as_posix() for name in in_folders)
    files = [name for name in files if name not in in_folders]
    quantised = [name for name in files if _is_quantised(root / name)]
    floats = [name for name in files if name not in quantised and "16" not in Path(name).stem]
    # A script that quantises needs what the others have exported.
    scripts = sorted(filter(written.get, written), key=lambda it: written[it][0] in quantised)
    return FoundModels(
        paths=[*dict.fromkeys(zoos), *files],
        scripts=scripts,
        twins={name: _twin(name, floats) for name in quantised},
        labelled_data=next((name for name in own if _has_labels(root / name)), None),
        decoders=[n for n in files if "with_past" not in n and _names(root / n, _CACHE_INPUT)],
    )


def suites(found: FoundModels) -> str:
    paths = found.paths[:MAX_MODELS]
    names = [Model.model_validate(path).name for path in paths]
    entries, listed = {}, []
    for number, (name, path) in enumerate(zip(names, paths, strict=True), 1):
        own_name = f'name = "{name[:60]}-{number}", ' if names.count(name) > 1 else ""
        entries[path] = f"{own_name}path = {quoted(path)}"
        # The accuracy suite would block every new quantisation, even a better one.
        if not (found.labelled_data and path in found.twins):
            listed.append(f"    {{ {entries[path]} }}," if own_name else f"    {quoted(path)},")
    if not listed:
        return "\n".join(_quality(found, entries)).lstrip()
    lines = [
        "# Compares every output with that of base's copy of the file, run in fp32.",
        '# Inputs are seeded; for your own, write { path = "a.onnx", inputs = "a.npz" }.',
        "[suites.accuracy]",
        "models = [",
        *listed,
    ]
    if len(found.paths) > MAX_MODELS:
        lines.append(f"    # and {len(found.paths) - MAX_MODELS} more that you could add")
    return "\n".join([*lines, "]", *_quality(found, entries), *_decode(found, entries)])


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _quality(found: FoundModels, entries: dict[str, str]) -> list[str]:
    data = quoted(found.labelled_data or "data.npz")
    models = [
        f"    {{ {entries[path]}, {f'reference = {quoted(twin)}, ' if twin else ''}"
        f'data = {data}, task = "classification" }},'
        for path, twin in found.twins.items()
        if path in entries
    ]
    if not models:
        return []
    table = ["[suites.quality]", "models = [", *models, "]"]
    heading = ["", "# Judges quantised models by their score. The task may also be `embedding`."]
    if found.labelled_data:
        return heading + table
    needed = "# It needs data: an array for each input, a row an example, and `labels`."
    return [*heading, needed, *(f"# {line}" for line in table)]


def _decode(found: FoundModels, entries: dict[str, str]) -> list[str]:
    models = [f"    {{ {entries[path]} }}," for path in found.decoders if path in entries]
    heading = ["", "# Takes steps on each decoder's own KV cache, and times them."]
    return [*heading, "[suites.decode]", "models = [", *models, "]"] if models else []


def _scripts(root: Path, own: Sequence[str]) -> list[str]:
    is_test = re.compile(r"(^|/)(tests?|examples?|docs?)[/_]|_test\.py$|conftest").search
    return [n for n in own if n.endswith(".py") and not is_test(n) and _has_content(root / n)]


def _written_by(script: Path, kept: Sequence[str], ignored: Sequence[str]) -> list[str]:
    """The models that a script which exports names, and that git does not keep."""
    text = script.read_text(errors="replace")
    # A library's module only defines functions. A script also calls one, at its top level.
    is_run = re.search(r"^(if __name__|[\w.]+\(|with |for )", text, re.MULTILINE)
    exports = is_run and _EXPORTS.search(text) and not _NEEDS_AN_ARGUMENT.search(text)
    written = []
    for name in _NAMES_A_MODEL.findall(text) if exports else ():
        alike = [each for each in (*kept, *ignored) if f"/{each}".endswith(f"/{name}")]
        written += [each for each in alike if each in ignored] if alike else [name]
    return [name for name in dict.fromkeys(written) if ".." not in name]


def _is_quantised(file: Path) -> bool:
    return bool(_QUANTISED_NAME.search(file.stem)) or _names(file, _QUANTISED_OPERATOR)


def _names(file: Path, pattern: re.Pattern[bytes]) -> bool:
    """Whether a model's nodes, which come before its weights, have a name that matches."""
    if not _has_content(file):
        return False
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ) as content:
        return bool(pattern.search(content, 0, 2**24))


def _twin(quantised: str, floats: Sequence[str]) -> str | None:
    def likeness(name: str) -> int:
        return len(posixpath.commonprefix([name, quantised]))

    return max(floats, key=likeness, default=None)


def _has_labels(file: Path) -> bool:
    if file.suffix == ".npz":
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
            return not {"labels.npy", "label.npy"}.isdisjoint(archive.namelist())
    return False


def _has_content(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and path.stat().st_size > 0
