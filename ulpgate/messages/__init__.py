"""The records that cross a process boundary or are stored: results, evidence and verdicts."""
