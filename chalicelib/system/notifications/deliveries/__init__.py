"""What is sent to a webhook: queued, signed, retried and kept as a log."""
