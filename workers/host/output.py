"""Reads what a subprocess prints, and keeps both ends of it in a fixed amount of memory."""

import os
import select
import threading

MAX_LOG_BYTES = 4 * 2**20
_HALF = MAX_LOG_BYTES // 2
_PIPE_BYTES = 2**20
"""Linux's largest pipe, so one read takes all that is waiting."""


class CapturedOutput:
    """Give `pipe` to a subprocess, and close it here. It is read until its last writer ends."""

    def __init__(self) -> None:
        reader, writer = os.pipe()
        os.set_blocking(reader, False)
        self._reader, self.pipe = os.fdopen(reader, "rb", 0), os.fdopen(writer, "wb", 0)
        self._lock, self._buffer = threading.Lock(), memoryview(bytearray(_PIPE_BYTES))
        self._first, self._last = bytearray(), bytearray()
        self._size = self._taken = 0
        threading.Thread(target=self._listen, daemon=True).start()

    def text(self) -> str:
        """All that has been printed. A huge log keeps both its ends."""
        with self._lock:
            self._read()
            if (left_out := self._size - MAX_LOG_BYTES) <= 0:
                return self._last.decode(errors="replace")
            gap = f"\n[{left_out} bytes left out]\n".encode()
            return (self._first + gap + self._last[-_HALF:]).decode(errors="replace")

    def take_new(self) -> str:
        """What has been printed since this was last called, or the end of it."""
        with self._lock:
            self._read()
            count, self._taken = self._size - self._taken, self._size
            return self._last[-count:].decode(errors="replace") if count else ""

    def clear(self) -> None:
        with self._lock:
            self._read()
            self._first, self._last = bytearray(), bytearray()
            self._size = self._taken = 0

    def _listen(self) -> None:
        waiting = select.poll()
        waiting.register(self._reader, select.POLLIN)
        while waiting.poll():
            with self._lock:
                if self._read() == 0:
                    self._reader.close()
                    return

    def _read(self) -> int | None:
        """How many bytes came: 0 once the last writer has ended, and None if none is waiting."""
        count = None if self._reader.closed else self._reader.readinto(self._buffer)
        if count:
            piece = self._buffer[:count]
            self._size += count
            self._first += piece[: _HALF - len(self._first)]
            self._last += piece
            del self._last[:-MAX_LOG_BYTES]
        return count
