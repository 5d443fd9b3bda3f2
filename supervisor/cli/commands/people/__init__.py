"""Say who is in the household, and in which role."""

DEFAULT = "list"
