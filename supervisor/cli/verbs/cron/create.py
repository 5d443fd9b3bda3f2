"""The same as `add`."""

from supervisor.cli.verbs.cron.add import configure, run

__all__ = ["configure", "run"]
