"""Runs models in the runtime under test, through the probe."""
