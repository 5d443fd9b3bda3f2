"""Run the gateway as a systemd service, now and at each boot."""

import argparse
import getpass
import sys

from supervisor.base.errors import UserError
from supervisor.base.output import add_json_option
from supervisor.cli.commands.gateway._service import control_and_report
from supervisor.config.paths import Paths


def configure(parser: argparse.ArgumentParser) -> None:
    # OpenClaw's, which its scripts pass. The unit is always written afresh.
    parser.add_argument("--force", action="store_true", help=argparse.SUPPRESS)
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.base.debian_package import UNIT
    from supervisor.cli.service.systemctl import is_system, systemctl

    if not is_system():
        _install_user_unit(Paths.find())
    systemctl("enable", UNIT)
    control_and_report("restart", args)


def _install_user_unit(paths: Paths) -> None:
    from supervisor.cli.onboarding.config_file import create_config
    from supervisor.cli.service.systemctl import systemctl, unit_status
    from supervisor.cli.service.user_unit import enable_linger, write_unit
    from supervisor.config.loading.loader import inspect_settings
    from supervisor.gateway.control.client import is_running

    if not unit_status()["pid"] and is_running(paths):
        raise UserError(f"a gateway is already running on {paths.state}; stop it first")
    create_config(paths)
    inspect_settings(paths)
    write_unit(paths)
    systemctl("daemon-reload")
    if not enable_linger():
        remedy = f"sudo loginctl enable-linger {getpass.getuser()}"
        print(f"The service will run only while you are logged in, until you run `{remedy}`.", file=sys.stderr)
