"""What the overview page needs beside `Status`."""

from datetime import timedelta
from typing import Any

from agentproc.protocol.frames import Request
from agentproc.protocol.link import Handlers
from supervisor.config.models.ledger import Totals, today
from supervisor.gateway.broker.spending import Spending
from supervisor.gateway.feature import GatewayContext

USAGE_DAYS = 14


class AgentIds(Request[None, list[str]]):
    """The default agent first."""


class RecentUsage(Request[None, dict[str, Any]]):
    """`days` has each day's totals, and `agents` the same for each agent. No day is left out."""


def add_handlers(handlers: Handlers, gateway: GatewayContext, spending: Spending) -> None:
    async def agent_ids(_: AgentIds) -> list[str]:
        return sorted(gateway.settings.agents, key=lambda name: name != gateway.settings.default_agent)

    async def usage(_: RecentUsage) -> dict[str, Any]:
        since = today(gateway.settings) - timedelta(USAGE_DAYS - 1)
        found = await spending.totals("day", since=since) | await spending.totals("day || agent", since=since)
        days = [str(since + timedelta(n)) for n in range(USAGE_DAYS)]

        def by_day(agent_id: str) -> list[dict[str, object]]:
            used = {day: found.get(day + agent_id, Totals()) for day in days}
            return [
                {"day": day, "tokens": totals.tokens, "cost": totals.cost, "unpricedCalls": totals.unpriced_calls}
                for day, totals in used.items()
            ]

        return {"days": by_day(""), "agents": {name: by_day(name) for name in gateway.settings.agents}}

    handlers.add(AgentIds, agent_ids)
    handlers.add(RecentUsage, usage)
