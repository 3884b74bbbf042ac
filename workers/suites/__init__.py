"""The kinds of suite that a runner can run. docs/architecture.md says how to add one."""
