"""Run the gateway, or manage it as a service."""

DEFAULT = "run"
