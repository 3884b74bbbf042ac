"""What every table of ulpgate.toml is, and the kinds of value that several of them hold."""

import re
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

IDENTIFIER = r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}"


def _identifier(name: str) -> str:
    if not re.fullmatch(IDENTIFIER, name):
        raise ValueError(f"{name!r} must be 1 to 64 letters, digits, '_', '.', '+' or '-'")
    return name


def _inside_repository(path: str) -> str:
    if not path or path.startswith("/") or ".." in PurePosixPath(path).parts:
        raise ValueError(f"{path!r} must be a path inside the repository")
    return str(PurePosixPath(path))


Identifier = Annotated[str, AfterValidator(_identifier)]
RepositoryPath = Annotated[str, AfterValidator(_inside_repository)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
