"""Run the gateway as a systemd service, now and at each boot."""

import argparse
import getpass
import sys

from supervisor.cli.output import add_json_option
from supervisor.cli.verbs.gateway._service import control_and_report
from supervisor.config.paths import Paths
from supervisor.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    # OpenClaw's, which its scripts pass. The unit is always written afresh.
    parser.add_argument("--force", action="store_true", help=argparse.SUPPRESS)
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.systemd.package import UNIT
    from supervisor.systemd.systemctl import is_system, systemctl

    if not is_system():
        _install_user_unit(Paths.find())
    systemctl("enable", UNIT)
    control_and_report("restart", args)


def _install_user_unit(paths: Paths) -> None:
    from supervisor.config.loader import inspect_settings
    from supervisor.control.client import is_running
    from supervisor.firstrun.config_file import create_config
    from supervisor.systemd.systemctl import systemctl, unit_status
    from supervisor.systemd.user_unit import enable_linger, write_unit

    if not unit_status()["pid"] and is_running(paths):
        raise UserError(f"a gateway is already running on {paths.state}; stop it first")
    create_config(paths)
    inspect_settings(paths)
    write_unit(paths)
    systemctl("daemon-reload")
    if not enable_linger():
        remedy = f"sudo loginctl enable-linger {getpass.getuser()}"
        print(f"The service will run only while you are logged in, until you run `{remedy}`.", file=sys.stderr)
