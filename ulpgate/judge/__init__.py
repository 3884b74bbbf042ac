"""Turns the runs of base and head into a verdict. Nothing here reads a database or a file."""
