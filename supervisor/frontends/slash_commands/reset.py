"""The same as /new."""

from supervisor.frontends.slash_commands.new import run

__all__ = ["run"]
