"""Bring the index up to date, with its embeddings. A local model is downloaded if need be."""

import argparse

from supervisor.cli.commands.memory import _holder, _report


def configure(parser: argparse.ArgumentParser) -> None:
    _report.configure(parser)
    parser.add_argument("--force", action="store_true", help="delete the index and build it again")


def run(args: argparse.Namespace) -> None:
    from supervisor.config.features.memory import embedding_model, has_memory, is_local, memory_config
    from supervisor.features.memory.local import download
    from supervisor.features.memory.requests import UpdateMemoryIndex
    from supervisor.gateway.control.client import call_gateway

    settings, agents = _report.chosen_agents(args)
    states = {}
    for agent in agents:
        memory, in_use = memory_config(settings.config, agent.config), has_memory(settings, agent)
        if in_use and is_local(memory):
            download(embedding_model(memory) or "", settings.paths)
        request = UpdateMemoryIndex(
            agent.id, embed=in_use, rebuild=args.force, space=_holder.chosen_space(args, settings, agent)
        )
        states[agent.id] = call_gateway(settings.paths, request, timeout=None)
    _report.report(args, settings, states)
