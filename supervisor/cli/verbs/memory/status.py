"""Count each agent's notes, and name those that cannot be read."""

import argparse

from supervisor.cli.verbs.memory import _report

configure = _report.configure


def run(args: argparse.Namespace) -> None:
    import msgspec

    from agentproc.protocol.memory import IndexMemory
    from supervisor.control.client import NotRunning, call_gateway
    from supervisor.errands import run_errand
    from supervisor.memory.requests import UpdateMemoryIndex
    from supervisor.memory.searching import notebook_of

    settings, agents = _report.chosen_agents(args)
    states = {}
    for agent in agents:
        try:
            states[agent.id] = call_gateway(settings.paths, UpdateMemoryIndex(agent.id), timeout=None)
        except NotRunning:
            notebook = msgspec.structs.replace(notebook_of(settings, agent), index_folder=None)
            states[agent.id] = run_errand(IndexMemory(notebook))
    _report.report(args, settings, states)
