"""Runs a model and scores its outputs against the right answers."""
