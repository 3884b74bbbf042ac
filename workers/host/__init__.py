"""The runner's machine: its processes, cache, cores and hardware."""
