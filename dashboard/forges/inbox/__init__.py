"""What comes from a forge: webhooks, commands in comments, and the answers to polling."""
