"""Kombu's file transport, made safe against a process that is killed at any moment."""

import contextlib
import json
import os
import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem, virtual

KEEP_SECONDS = 600
"""An older message is dropped, whatever its queue. The sweep sends again any that is needed."""


class Channel(filesystem.Channel):
    # Kombu keeps bindings in a file that it rewrites in place. Only broadcasts need them.
    supports_fanout = False
    get_table = virtual.Channel.get_table

    def _put(self, queue: str, message: Any, **_: Any) -> None:  # type: ignore[override]
        draft = Path(self.data_folder_out) / f"{time.time_ns()}_{uuid.uuid4()}"
        try:
            draft.write_text(json.dumps(message))
            draft.rename(f"{draft}.{queue}.msg")
        finally:
            draft.unlink(missing_ok=True)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        expired = str(time.time_ns() - KEEP_SECONDS * 10**9)
        for name in sorted(os.listdir(self.data_folder_in)):  # noqa: PTH208 (paths are slow)
            if name < expired:
                Path(self.data_folder_in, name).unlink(missing_ok=True)
            elif name.partition(".")[2] == f"{queue}.msg":
                path = Path(self.data_folder_in, name)
                # Whoever deletes a message has it. One that a power cut left empty is dropped.
                with contextlib.suppress(FileNotFoundError, ValueError):
                    content = path.read_bytes()
                    path.unlink()
                    return json.loads(content)
        raise Empty


class Transport(filesystem.Transport):
    Channel = Channel
