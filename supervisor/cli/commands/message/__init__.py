"""Send to a chat."""
