"""Answer commands that wait for approval, and keep the allow lists."""

DEFAULT = "pending"
