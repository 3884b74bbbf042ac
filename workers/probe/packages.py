"""Prints the Python and the packages of the environment that runs it, importing none of them."""

import json
import platform
import re
from importlib.metadata import Distribution, distributions


def field(package: Distribution, name: str) -> str:
    """`package.name` would parse its whole README, and this script runs before every job."""
    # The last is for an .egg-info that is a file.
    text = next(filter(None, map(package.read_text, ("METADATA", "PKG-INFO", ""))), "")
    found = re.search(rf"^{name}: *(\S+)", text, re.MULTILINE)
    return found[1] if found else ""


if __name__ == "__main__":
    # Of two copies, the one that is first on the path is the one that gets imported.
    versions = {field(it, "Name"): field(it, "Version") for it in reversed(list(distributions()))}
    print(json.dumps({**versions, "python": platform.python_version()}))
