"""Finds regressions and new failures on tracked branches, and bisects for their commits."""
