"""Show an agent's model and fallbacks, where their keys come from, and what is cooling down."""

import argparse
from typing import Any

from supervisor.base.output import add_json_option, print_json, print_table


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent", metavar="ID")
    parser.add_argument("--check", action="store_true", help="exit 1 unless each of the models can be called")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from supervisor.config.loading.loader import load_settings
    from supervisor.config.models.access import keys_for, obstacle
    from supervisor.config.models.references import References
    from supervisor.gateway.control.client import NotRunning, call_gateway
    from supervisor.gateway.control.requests import Status

    settings = load_settings()
    agent = settings.agent(args.agent)
    models = []
    for model in agent.models:
        problem = obstacle(settings, agent, model)
        keys = [] if problem else [key.name for key in keys_for(settings, agent, model)]
        models.append({"model": model.ref, "keys": keys, "problem": problem})
    try:
        cooldowns = call_gateway(settings.paths, Status())["cooldowns"]
    except NotRunning:
        cooldowns = []
    report = {
        "agentId": agent.id,
        "defaultModel": agent.models[0].ref if agent.models else None,
        "fallbacks": [model.ref for model in agent.models[1:]],
        "aliases": {name: str(ref) for name, ref in References(settings.config, agent.config).aliases.items()},
        "models": models,
        "cooldowns": cooldowns,
        "problem": agent.no_model,
    }
    if args.json:
        print_json(report)
    else:
        _show(report)
    return int(args.check and (not models or any(model["problem"] for model in models)))


def _show(report: dict[str, Any]) -> None:
    if report["problem"]:
        print(f"Agent {report['agentId']} has no model: {report['problem']}")
        return
    print_table(
        (f"model of {report['agentId']}", "role", "keys"),
        (
            (model["model"], "fallback" if index else "default", model["problem"] or ", ".join(model["keys"]))
            for index, model in enumerate(report["models"])
        ),
    )
    if report["aliases"]:
        print()
        print_table(("alias", "model"), report["aliases"].items())
    if report["cooldowns"]:
        print()
        print_table(
            ("cooling down", "key", "model", "reason", "seconds"), (row.values() for row in report["cooldowns"])
        )
