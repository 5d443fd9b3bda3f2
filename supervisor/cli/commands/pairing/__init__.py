"""Let in people who have written to an agent."""

DEFAULT = "list"
