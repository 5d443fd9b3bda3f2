"""Show the rules in force for each agent's commands on the host, and what "always" has allowed."""

import argparse

from supervisor.base.output import add_json_option, print_json, print_table
from supervisor.cli.options import accept_unused


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)
    accept_unused(parser, "--gateway")


def run(args: argparse.Namespace) -> None:
    from supervisor.cli.commands.approvals._remembered import remembered_commands
    from supervisor.config.loading.loader import inspect_settings
    from supervisor.features.approvals.rules import host_rules
    from supervisor.features.approvals.store import store_path

    settings = inspect_settings()
    agents = {agent.id: host_rules(settings, agent) for agent in settings.agents.values()}
    remembered = remembered_commands(settings)
    if args.json:
        print_json({"path": store_path(settings.paths), "agents": agents, "remembered": remembered})
        return
    rows = [
        (name, rules.security, rules.ask, rules.ask_fallback, ", ".join(map(str, rules.allowlist)) or None)
        for name, rules in agents.items()
    ]
    print_table(("agent", "security", "ask", "unanswered", "allow list"), rows)
    if remembered:
        print("\nAlways allowed, until `clawherd approvals revoke ID`:")
        cells = [[text.replace("\n", "⏎") for text in each.values()] for each in remembered]
        print_table(("id", "agent", "for", "command"), cells)
