"""Makes thousands of small, valid graphs from a seed, each with its inputs and right answers."""
