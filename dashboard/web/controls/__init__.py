"""The pages on which anyone sees a project's jobs and uploads, and maintainers act on them."""
