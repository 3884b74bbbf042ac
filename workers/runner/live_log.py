"""Collects what a job prints, for its heartbeats to carry to the site."""

import threading
from collections.abc import Callable

from ulpgate.messages.base import storable
from ulpgate.service.protocol import MAX_LOG_CHUNK

_GAP = "[some lines are left out]\n"


class LiveLog:
    def __init__(self) -> None:
        self._text = self._unsent = ""
        self._number = 0
        self._writing, self._sending = threading.Lock(), threading.Lock()

    def write(self, text: str) -> None:
        with self._writing:
            self._text += storable(text)
            if len(self._text) > MAX_LOG_CHUNK:
                self._text = _GAP + self._text[len(_GAP) - MAX_LOG_CHUNK :]

    def flush(self, send: Callable[[str, int], object]) -> None:
        """Send the next chunk, even an empty one. If `send` raises, it is the next chunk again."""
        with self._sending:
            with self._writing:
                if self._text and not self._unsent:
                    self._unsent, self._text, self._number = self._text, "", self._number + 1
            send(self._unsent, self._number)
            self._unsent = ""
