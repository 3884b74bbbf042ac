"""Reads a git repository to find which suites a change requires, and with which files."""
