"""The errors whose message is written for the user, and shown without a traceback."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # Every command imports this module, and some need no pydantic.
    from pydantic import ValidationError


class UlpgateError(Exception):
    """Something that ulpgate expects to go wrong at times. The message is one line."""


class InputError(UlpgateError):
    """A file, flag or setting that the user can mend. The message names it and the cause."""


class FileError(InputError):
    """A file that cannot be used. Whose file it is decides whether a change is to blame."""

    def __init__(self, path: Path, message: str) -> None:
        super().__init__(message)
        self.path = path


def explain(error: "ValidationError") -> str:
    """The first few faults that pydantic found, on one line, each named by its key."""
    faults = [
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}"
        for fault in error.errors()[:3]
    ]
    return "; ".join(fault.removeprefix(": ") for fault in faults)
