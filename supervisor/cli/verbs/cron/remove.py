"""The same as `rm`."""

from supervisor.cli.verbs.cron.rm import configure, run

__all__ = ["configure", "run"]
