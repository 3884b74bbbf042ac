"""Gives this process an empty home, so that no compiler finds what an earlier process cached.

The probe does it itself, since a container's engine and Python's start need the real home.
"""

import os
import site
import tempfile
from pathlib import Path

DOWNLOADS = ("HF_", "HUGGINGFACE_", "TRANSFORMERS_")


def renew() -> None:
    """Settings, installed packages and downloaded models stay where they are."""
    old, new = Path.home(), Path(tempfile.mkdtemp(prefix="home-"))
    kept = {
        "XDG_CONFIG_HOME": old / ".config",
        "XDG_DATA_HOME": old / ".local/share",
        "PYTHONUSERBASE": site.getuserbase(),
        "HF_HOME": Path(os.environ.get("XDG_CACHE_HOME", old / ".cache"), "huggingface"),
    }
    for name, place in kept.items():
        os.environ.setdefault(name, str(place))
    for name, value in list(os.environ.items()):
        is_cache = "CACHE" in name.upper() and not name.startswith(DOWNLOADS)
        if is_cache and value.startswith("/") and not os.path.isfile(value):  # noqa: PTH113
            (new / name).mkdir()
            os.environ[name] = str(new / name)
    (new / ".cache").mkdir()
    os.environ["HOME"] = str(new)
