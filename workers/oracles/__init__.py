"""Where a check's right answers come from."""
