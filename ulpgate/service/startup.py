"""What every long-running ulpgate process does first."""

import gc
import os
import signal
import sys
import threading
import warnings

from ulpgate import variables
from ulpgate.service import logs


def begin() -> None:
    logs.configure()
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    warnings.filterwarnings("ignore", "(?s).*late acknowledgement")  # Ours are early.
    if variables.SUPERVISED.take():
        threading.Thread(target=_end_with_parent, daemon=True).start()


def tune() -> None:
    """Tune the garbage collector and thread switching for large uploads. Call it after imports."""
    # By default the collector would search all that was imported several times an upload.
    gc.freeze()
    gc.set_threshold(50_000)
    # A short request waits this long after each query while another thread is parsing.
    sys.setswitchinterval(0.0005)


def _end_with_parent() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
