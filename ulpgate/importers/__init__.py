"""Reads the result files that other programs write. Each format is a module in formats/."""

from ulpgate.importers.upload import ParsedUpload, read, stopped_run
from ulpgate.messages.results import RUN_CASE
from ulpgate.messages.upload_limits import MAX_BYTES, TooLargeError

__all__ = ["MAX_BYTES", "RUN_CASE", "ParsedUpload", "TooLargeError", "read", "stopped_run"]
