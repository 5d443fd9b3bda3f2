"""Stop the service, and no longer start it at boot. The config and the state stay."""

import argparse

from supervisor.base.output import add_json_option
from supervisor.cli.commands.gateway._service import report


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.base.debian_package import UNIT
    from supervisor.cli.service.systemctl import is_system, systemctl, unit_status
    from supervisor.cli.service.user_unit import unit_file

    if unit_status()["installed"]:
        systemctl("disable", "--now", UNIT)
    if not is_system():
        unit_file().unlink(missing_ok=True)
        systemctl("daemon-reload")
    report(args)
