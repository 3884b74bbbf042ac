"""One job: builds both commits, runs a suite on them, and sends its results."""
