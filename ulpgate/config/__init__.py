"""ulpgate.toml: what it may hold, how it is read, and what a pull request may change in it."""
