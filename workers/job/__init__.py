"""One job: builds both commits, runs a suite on them, and batches its results."""
