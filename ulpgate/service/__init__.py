"""What the site and the runners share as long-running processes: queues, logs, the protocol."""
