"""Add the Debian package's optional parts, such as the embedded model."""

DEFAULT = "list"
