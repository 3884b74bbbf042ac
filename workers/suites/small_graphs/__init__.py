"""Runs thousands of small graphs with known answers, for the generated and conformance suites."""
