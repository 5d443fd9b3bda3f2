"""The same as `show`."""

from supervisor.cli.verbs.cron.show import configure, run

__all__ = ["configure", "run"]
