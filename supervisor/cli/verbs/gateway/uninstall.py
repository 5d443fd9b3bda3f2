"""Stop the service, and no longer start it at boot. The config and the state stay."""

import argparse

from supervisor.cli.output import add_json_option
from supervisor.cli.verbs.gateway._service import report


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.systemd.package import UNIT
    from supervisor.systemd.systemctl import is_system, systemctl, unit_status
    from supervisor.systemd.user_unit import unit_file

    if unit_status()["installed"]:
        systemctl("disable", "--now", UNIT)
    if not is_system():
        unit_file().unlink(missing_ok=True)
        systemctl("daemon-reload")
    report(args)
