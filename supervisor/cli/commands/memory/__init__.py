"""Search an agent's notes, and keep their index."""

DEFAULT = "status"
