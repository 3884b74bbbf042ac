"""Runs inside the environment under test: Python 3.10, NumPy, the runtime, and nothing of ours.

`start.py` is run by its path. The other modules import each other by relative names.
"""
