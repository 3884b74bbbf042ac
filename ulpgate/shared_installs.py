"""Finds a set-up or build that installs a commit where every other commit is installed too.

Base and head would then both test whichever of them was built last.
"""

import re
from collections.abc import Collection, Iterator

from ulpgate.config import Environment

_PIP = r"\bpip[\d.]* install\b[^;&\n]*"
_OWN_PYTHON = r"ULPGATE_ENV|venv\b( --?[\w-]+)* +\.?\w|uv (venv|sync)|--target|--prefix"
_USE_A_VENV = "start the set-up with `python3 -m venv $ULPGATE_ENV`"

# What installs the checkout, what shows that each commit has a place of its own, and the mend.
_INSTALLS = (
    (
        rf"{_PIP}(\s-e\s|\s['\"]?\.(\s|$|[\[/;&'\"])|\.whl|dist/)|setup\.py (install|develop)",
        _OWN_PYTHON,
        _USE_A_VENV,
    ),
    (
        r"\b(make|ninja)\b[^;&\n]* install\b|cmake --install|--target install",
        r"ULPGATE_ENV|(?i:prefix)|DESTDIR",
        "install with the prefix $ULPGATE_ENV",
    ),
    (
        r"\b(docker|podman) (buildx |compose )?build\b",
        r"ULPGATE_COMMIT|--iidfile",
        "put $ULPGATE_COMMIT in the image's tag",
    ),
)


def problems(environment: Environment, changed_files: Collection[str]) -> Iterator[str]:
    script = f"{environment.setup}\n{environment.build}"
    for installs, is_private, mend in _INSTALLS:
        if re.search(installs, script) and not re.search(is_private, script):
            yield f"[environment] installs base and head in one place, so one goes untested; {mend}"
    requirements = re.findall(r"(?:-r|--requirement)[ =]?(\S+)", " ".join(re.findall(_PIP, script)))
    if not re.search(_OWN_PYTHON, script):
        for path in sorted(set(changed_files).intersection(requirements)):
            yield f"it changes {path}, which base installs in the same Python; {_USE_A_VENV}"
