"""Set the default model, or one agent's."""

import argparse
import sys


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ref", help="provider/model, an alias or a model's id")
    parser.add_argument("--agent", metavar="ID", help="for this agent alone")


def run(args: argparse.Namespace) -> None:
    from supervisor.base.errors import UserError
    from supervisor.config.agent_list import IMPLIED
    from supervisor.config.editing.editor import editing
    from supervisor.config.models.access import obstacle
    from supervisor.config.models.references import References
    from supervisor.config.models.specs import model_spec
    from supervisor.config.paths import Paths

    with editing(Paths.find()) as draft:
        before = draft.settings()
        agent = before.agent(args.agent)
        ref = References(before.config, agent.config).resolve(args.ref)
        model = model_spec(before.config, agent.config, ref)
        section, current = agent.config_path, agent.config.model
        if args.agent and section == IMPLIED and len(before.agents) > 1:
            raise UserError(f"agent {agent.id} has no entry to hold a model of its own; list it in agents.list")
        if not args.agent or section == IMPLIED:
            section, current = "agents.defaults", before.config.agents.defaults.model
        key = ("model",) if isinstance(current, str) else ("model", "primary")
        draft.change((*section.split(".", 2), *key), ref.written)
        settings = draft.settings()
        if (provider := settings.providers.get(model.provider)) and provider.unusable:
            raise UserError(provider.unusable)
        draft.save()
    print(
        f"The model of {f'agent {agent.id}' if args.agent else 'agents with none of their own'} is now {ref.written}."
    )
    if provider and (reason := obstacle(settings, settings.agent(args.agent), model)):
        print(f"warning: {reason}", file=sys.stderr)
