"""Connect chat networks, and see how they fare."""

DEFAULT = "list"
