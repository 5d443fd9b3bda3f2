"""Say whether jobs run, and when the next does."""

import argparse

from supervisor.base.output import add_json_option, print_json
from supervisor.cli.commands.cron._jobs import opened, when

configure = add_json_option


def run(args: argparse.Namespace) -> None:
    from supervisor.config.features.schedule_paths import cron_is_on, store_file
    from supervisor.gateway.control.client import is_running

    with opened() as (settings, store):
        count, wake = store.count(), store.next_wake(0)
    enabled, running = cron_is_on(settings), is_running(settings.paths)
    if args.json:
        path = store_file(settings.paths)
        print_json({"enabled": enabled, "running": running, "storePath": path, "jobs": count, "nextWakeAtMs": wake})
    else:
        state = "off (cron.enabled)" if not enabled else "on" if running else "on, but no gateway is running"
        print(f"Cron: {state}\nJobs: {count}\nNext: {when(settings, wake) or 'none'}")
