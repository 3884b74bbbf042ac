"""What goes to a forge: commit statuses, the pull request's comment, and replies."""
