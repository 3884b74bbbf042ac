"""Starts a probe: imports this folder as the package `ulpgate_probe`, and runs its `main`."""

import importlib
import sys
from pathlib import Path
from types import ModuleType

if __name__ == "__main__":
    package = sys.modules["ulpgate_probe"] = ModuleType("ulpgate_probe")
    package.__path__ = [str(Path(__file__).parent)]
    main = importlib.import_module("ulpgate_probe.main").main
    # The checkout takes this folder's place on the path, so neither hides the other's modules.
    sys.path[0] = str(Path.cwd())
    main()
