"""List, compact and clean up the stored conversations."""

DEFAULT = "list"
