"""Reads the result files that other programs write. Each format is a module here."""

from ulpgate.importers.upload import ParsedUpload, read, stopped_run
from ulpgate.messages.results import RUN_CASE
from ulpgate.messages.upload_limits import MAX_BYTES, MAX_FILES, TooLargeError

__all__ = [
    "MAX_BYTES",
    "MAX_FILES",
    "RUN_CASE",
    "ParsedUpload",
    "TooLargeError",
    "read",
    "stopped_run",
]
