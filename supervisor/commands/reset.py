"""The same as /new."""

from supervisor.commands.new import run

__all__ = ["run"]
