"""Show where a session's commands run, which tools it has, and which setting removed each of the others."""

import argparse

from supervisor.base.output import add_json_option, print_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent", metavar="ID", help="default: the session's agent, else the default agent")
    parser.add_argument("--session", metavar="KEY", default="main", help="a session key (default: main)")
    parser.add_argument("--model", metavar="REF", help="default: the agent's model")
    parser.add_argument("--sender", metavar="CHANNEL:ID", help="who writes (default: the owner, at the terminal)")
    parser.add_argument("--account", metavar="ID", help="the channel account that the sender writes to")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.config.loading.loader import inspect_settings
    from supervisor.frontends.explain import Question, as_text, explain

    question = Question(args.agent, args.session, args.model, args.sender, args.account)
    report = explain(inspect_settings(), question)
    if args.json:
        print_json(report)
    else:
        print(as_text(report))
