"""Schedule reminders and recurring work."""

DEFAULT = "list"
