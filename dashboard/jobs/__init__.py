"""Trials and their jobs: planning them, leasing them to runners, and accepting uploads."""
