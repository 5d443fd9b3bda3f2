"""What the overview page needs beside `Status`."""

from datetime import timedelta
from typing import TYPE_CHECKING, Any

from agentproc.protocol.frames import Request
from agentproc.protocol.link import Handlers
from supervisor.broker.feature import Broker
from supervisor.models.ledger import Totals, today

if TYPE_CHECKING:
    from supervisor.gateway.gateway import Gateway

USAGE_DAYS = 14


class AgentIds(Request[None, list[str]]):
    """The default agent first."""


class RecentUsage(Request[None, dict[str, Any]]):
    """`days` has each day's totals, and `agents` the same for each agent. No day is left out."""


def add_handlers(handlers: Handlers, gateway: "Gateway") -> None:
    async def agent_ids(_: AgentIds) -> list[str]:
        return sorted(gateway.settings.agents, key=lambda name: name != gateway.settings.default_agent)

    async def by_day(agent_id: str | None) -> list[dict[str, object]]:
        since = today(gateway.settings) - timedelta(USAGE_DAYS - 1)
        found = await gateway.feature(Broker).spending.totals("day", since=since, agent=agent_id)
        days = {day: found.get(day, Totals()) for day in (str(since + timedelta(n)) for n in range(USAGE_DAYS))}
        return [{"day": day, "tokens": used.tokens, "cost": used.cost} for day, used in days.items()]

    async def usage(_: RecentUsage) -> dict[str, Any]:
        return {"days": await by_day(None), "agents": {name: await by_day(name) for name in gateway.settings.agents}}

    handlers.add(AgentIds, agent_ids)
    handlers.add(RecentUsage, usage)
