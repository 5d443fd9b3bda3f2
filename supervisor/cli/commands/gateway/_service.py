"""What the commands that manage the service share."""

import argparse

from supervisor.base.output import print_json, printable


def report(args: argparse.Namespace) -> None:
    from supervisor.cli.service.systemctl import unit_status

    unit = unit_status()
    if args.json:
        print_json(unit)
    elif not unit["installed"]:
        print(f"The {unit['scope']} service is not installed; `clawherd gateway install` installs it.")
    else:
        print(f"The {unit['scope']} service is {unit['state']}, and {'enabled' if unit['enabled'] else 'disabled'}.")
        if unit["pid"]:
            print(printable(f"{unit['status']} (pid {unit['pid']})"))


def control_and_report(action: str, args: argparse.Namespace) -> None:
    from supervisor.cli.service.systemctl import control

    control(action)
    report(args)
