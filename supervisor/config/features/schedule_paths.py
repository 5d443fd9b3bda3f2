"""Where jobs are kept, by us and by OpenClaw, and whether they run."""

from pathlib import Path

from supervisor.config.paths import Paths
from supervisor.config.settings import Settings


def store_file(paths: Paths) -> Path:
    return paths.own / "cron.sqlite"


def openclaw_database(paths: Paths) -> Path:
    return paths.state / "state" / "openclaw.sqlite"


def openclaw_file(settings: Settings) -> Path:
    paths, named = settings.paths, settings.config.cron.store
    return paths.expand(named) if named else paths.state / "cron" / "jobs.json"


def may_have_jobs(settings: Settings) -> bool:
    return any(
        map(Path.exists, (store_file(settings.paths), openclaw_database(settings.paths), openclaw_file(settings)))
    )


def cron_is_on(settings: Settings) -> bool:
    return settings.config.cron.enabled and settings.environ.get("OPENCLAW_SKIP_CRON") != "1"
