"""The kinds of suite that a runner can run. A new kind is a module, and a row in registry.py."""
