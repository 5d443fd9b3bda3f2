"""Send a channel's messages, or one chat's, to an agent."""

import argparse

from supervisor.base.output import add_json_option, print_json
from supervisor.cli.commands.agents._chats import add_binding_options, matches


def configure(parser: argparse.ArgumentParser) -> None:
    add_binding_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.config.editing.bindings import bind
    from supervisor.config.editing.editor import editing
    from supervisor.config.paths import Paths

    wanted = matches(args)
    with editing(Paths.find()) as draft:
        agent_id = draft.settings().agent(args.agent).id
        done = bind(draft, agent_id, wanted)
        warnings = [str(problem) for problem in draft.settings().warnings if problem.path.startswith("bindings.")]
        draft.save()
    if args.json:
        print_json({"agentId": agent_id, **done, "warnings": warnings})
        return
    phrases = {"added": "now answers", "updated": "now answers", "skipped": "already answers"}
    for outcome, descriptions in done.items():
        for chats in descriptions:
            print(f"Agent {agent_id} {phrases[outcome]} {chats}")
    for line in warnings:
        print(f"Warning: {line}")
