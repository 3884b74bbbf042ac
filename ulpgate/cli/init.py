"""`ulpgate init`: writes a starter ulpgate.toml, and says what to do next."""

from pathlib import Path
from typing import Annotated

import typer

from ulpgate.config import starter
from ulpgate.config.sections import FILE_NAME
from ulpgate.config.starter_models import MAX_MODELS
from ulpgate.errors import InputError
from ulpgate.planning.git import Repository
from ulpgate.wording import count


def init(
    force: Annotated[bool, typer.Option("--force", help=f"Overwrite {FILE_NAME}.")] = False,
) -> None:
    """Write a starter ulpgate.toml for the models, requirements and tests in this checkout."""
    checkout = Repository.around(Path.cwd())
    root = checkout.path if checkout else Path.cwd()
    path = root / FILE_NAME
    try:
        if checkout:
            found = starter.survey(root, _files(checkout), _files(checkout, "--ignored", "*.onnx"))
        else:
            found = starter.survey(root, _files_under(root))
        with path.open("w" if force else "x", encoding="utf-8") as file:
            file.write(starter.draft(found))
    except FileExistsError:
        raise InputError(f"{path} is there already; --force overwrites it") from None
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from None

    steps = [
        *([] if checkout else ["Make this a git checkout, with a first commit."]),
        "Try it here: ulpgate run",
        f"Commit {FILE_NAME}.",
        "Where the site runs: ulpgate project add SLUG --repo URL",
        "Connect the forge, on the site's page /SLUG/settings/forge.",
    ]
    print(f"Wrote {path}, {_described(found)}.")
    if not found.tests_repository:
        print("No suite runs this repository's code or models yet: add a `command`, or a model.")
    if found.models.twins and not found.models.labelled_data:
        print("A model is quantised. To judge its quality, give [suites.quality] some data.")
    print("\nNext:")
    for number, step in enumerate(steps, 1):
        print(f"  {number}. {step}")


def _files(checkout: Repository, *which: str) -> list[str]:
    """By default, the files that git does not ignore. Only a build gets others to a runner."""
    listed = checkout.git(
        "ls-files", "-z", "--others", "--exclude-standard", *which or ["--cached"]
    )
    return list(set(listed.split("\0")) - {""})


def _files_under(root: Path) -> list[str]:
    """The files up to three levels down. Outside a checkout, this may be a whole home folder."""
    found = (path for depth in ("*", "*/*", "*/*/*") for path in root.glob(depth))
    return [path.relative_to(root).as_posix() for path in found]


def _described(found: starter.Survey) -> str:
    parts = [
        count(models, "model") if (models := len(found.models.paths[:MAX_MODELS])) else "",
        *found.models.scripts,
        *found.requirements,
        "pytest" * found.has_pytest,
        "CTest" * found.has_ctest,
    ]
    return f"for {', '.join(filter(None, parts))}" if any(parts) else "with a built-in model"
