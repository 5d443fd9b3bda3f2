"""Show this conversation's agent, model, size and queue."""

from supervisor.frontends.slash_commands._base import CommandCall
from supervisor.gateway.turns.plan import is_verbose, session_models, session_thinking
from supervisor.gateway.turns.queueing import queue_rules


async def run(call: CommandCall) -> str:
    gateway, agent, key = call.gateway, call.agent, call.session_key
    activity = "a turn is running" if call.lane.run else "idle"
    facts = {
        "Agent": f"{agent.id} ({gateway.agents[agent.id].worker.state}, {activity})",
        "Session": f"`{key}`",
        "Model": f"`{session_models(gateway, agent, key)[0].ref}`",
        "Thinking": session_thinking(gateway, agent, key),
        "Verbose": "on" if is_verbose(gateway, agent, key) else "off",
        "Queue": f"{queue_rules(gateway, key, call.submission.origin.channel).mode}, {len(call.lane.waiting)} waiting",
    }
    for feature in gateway.features:
        facts |= await feature.session_facts(agent, key)
    return "\n".join(f"- {name}: {value}" for name, value in facts.items())
