"""Choose models, and see their keys and what they cost."""

DEFAULT = "status"
