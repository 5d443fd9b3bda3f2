"""Open the folders that agents have been using."""

DEFAULT = "suggest"
