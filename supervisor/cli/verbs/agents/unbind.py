"""Remove an agent's bindings. Those chats go to the next binding that matches, or to the default agent."""

import argparse

from supervisor.cli.output import add_json_option, print_json
from supervisor.cli.verbs.agents._chats import add_binding_options, matches
from supervisor.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    add_binding_options(parser)
    parser.add_argument("--all", action="store_true", help="every binding of the agent")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.config.editor import editing
    from supervisor.config.paths import Paths
    from supervisor.routing.editing import unbind

    if args.all and (args.bind or args.peer or args.guild or args.role or args.team):
        raise UserError("give either --all or the chats to unbind, not both")
    wanted = None if args.all else matches(args)
    with editing(Paths.find()) as draft:
        agent_id = draft.settings().agent(args.agent).id
        removed = unbind(draft, agent_id, wanted)
        draft.settings()
        draft.save()
    if args.json:
        print_json({"agentId": agent_id, "removed": removed})
    else:
        lines = [f"Agent {agent_id} is no longer bound to {chats}" for chats in removed]
        print("\n".join(lines) or f"Agent {agent_id} has no bindings")
