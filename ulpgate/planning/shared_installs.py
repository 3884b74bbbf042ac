"""Finds a set-up or build that installs a commit where every other commit is installed too.

Base and head would then both test whichever of them was built last.
"""

import re
from collections.abc import Collection, Iterator

from ulpgate.config.sections import Environment

PRIVATE = "# private"
"""The comment with which a script says that one of its lines installs nothing that is shared."""

_PIP = r"\bpip[\d.]* install\b[^;&\n]*"
_OWN_FOLDER = r"""["']?([\w.]|\S*(ULPGATE_|PWD|pwd))"""
_OWN_PYTHON = (
    rf"ULPGATE_ENV|uv (venv|sync)|\b(venv|virtualenv)( --?[\w-]+)* +{_OWN_FOLDER}"
    rf"|{_PIP}--(target|prefix)[= ]{_OWN_FOLDER}"
)
_USE_A_VENV = "start the set-up with `python3 -m venv $ULPGATE_ENV`"

# What installs the checkout, what shows that each commit has a place of its own, and the fix.
_INSTALLS = (
    (
        rf"""{_PIP}\s(-e\s|["']?\.(\s|$|[\[/;&"'])|[^\s:]*(\.whl|dist/|/(\s|$)))"""
        r"|setup\.py (install|develop)",
        _OWN_PYTHON,
        _USE_A_VENV,
    ),
    (
        r"\b(make|ninja)\b[^;&\n]* install(?![\w-])|cmake --install|--target install\b",
        rf"((?i:prefix)(:PATH)?[= ]|DESTDIR=){_OWN_FOLDER}|install\b.*=\S*ULPGATE_",
        "install with the prefix $ULPGATE_ENV",
    ),
    (
        r"\b(docker|podman) (buildx )?build\b[^;&\n]* (\.|\S*PWD\W*)(\s|$|;)",
        r"ULPGATE_COMMIT|--iidfile",
        "put $ULPGATE_COMMIT in the image's tag",
    ),
)


def installs_the_checkout(script: str) -> bool:
    return any(re.search(installs, script) for installs, _, _ in _INSTALLS)


def problems(environment: Environment, changed_files: Collection[str]) -> Iterator[str]:
    lines = f"{environment.setup}\n{environment.build}".replace("\\\n", " ").splitlines()
    script = "\n".join(line for line in lines if not line.rstrip().endswith(PRIVATE))
    for installs, is_private, fix in _INSTALLS:
        if re.search(installs, script) and not re.search(is_private, "\n".join(lines)):
            yield (
                f"[environment] installs base and head in one place, so one goes untested; {fix}, "
                f"or end that line with `{PRIVATE}` if it does not"
            )
    requirements = re.findall(r"(?:-r|--requirement)[ =]?(\S+)", " ".join(re.findall(_PIP, script)))
    if not re.search(_OWN_PYTHON, "\n".join(lines)):
        for path in sorted(set(changed_files).intersection(requirements)):
            yield f"it changes {path}, which base installs in the same Python; {_USE_A_VENV}"
