"""Remove an agent's bindings. Those chats go to the next binding that matches, or to the default agent."""

import argparse

from supervisor.base.errors import UserError
from supervisor.base.output import add_json_option, print_json
from supervisor.cli.commands.agents._chats import add_binding_options, matches


def configure(parser: argparse.ArgumentParser) -> None:
    add_binding_options(parser)
    parser.add_argument("--all", action="store_true", help="every binding of the agent")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.config.editing.bindings import unbind
    from supervisor.config.editing.editor import editing
    from supervisor.config.paths import Paths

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
