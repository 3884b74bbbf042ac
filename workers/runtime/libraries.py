"""Helps a runtime to find its libraries, and names those that kept it from starting."""

import re

from ulpgate import variables, wording
from ulpgate.config.sections import Environment, Target

# The loader's words for a library that is absent, and for one of the wrong version.
_NOT_FOUND = re.compile(
    r"[\w.+-]{1,80}\.so[\w.]{0,20}(?=: cannot open shared object)|(?<=undefined )symbol: \w+"
)
_FROM_PIP = "onnxruntime-gpu[cuda,cudnn]"
# The start of a library's name, and what brings it.
_SOURCES = {
    "libcuda.so": "NVIDIA's driver",
    **dict.fromkeys(("libcublas", "libcudart", "libcudnn", "libcufft", "libcurand"), _FROM_PIP),
    "libnvinfer": "TensorRT of that major version",
    "libnvonnxparser": "TensorRT of that major version",
}


def search_path(target: Target, environment: Environment) -> dict[str, str]:
    """The runner's PYTHONPATH for MIGraphX, whose README has it found that way.

    A commit that brings a runtime of its own never gets it, or the runner's could be tested in
    its place.
    """
    has_own = environment.setup or environment.build or environment.python or environment.exec
    path = variables.inherited().get("PYTHONPATH")
    return {"PYTHONPATH": path} if path and target.runtime == "migraphx" and not has_own else {}


def explained(why: str, log: str) -> str:
    """An adapter's reason for an absence, with the libraries that only its log names."""
    names = [name for name in dict.fromkeys(_NOT_FOUND.findall(log)) if name not in why]
    if not names:
        return why
    sources = dict.fromkeys(filter(None, map(_source, names)))
    advice = f"; install {wording.listing(list(sources))}" if sources else ""
    return f"{why}: cannot find {wording.listing(names)}{advice}"


def _source(library: str) -> str:
    return next((source for start, source in _SOURCES.items() if library.startswith(start)), "")
