"""List, check and install skills."""

DEFAULT = "list"
