"""Show the tokens and cost so far, or put them under each answer: tokens, full, off."""

from datetime import timedelta

from supervisor.config.models.ledger import dollars, today, total
from supervisor.frontends.slash_commands._base import CommandCall
from supervisor.gateway.broker.feature import Broker
from supervisor.gateway.broker.footer import STYLES

_DAYS = 30


async def run(call: CommandCall) -> str:
    if call.argument.lower() not in ("", "cost"):
        return await call.set_choice("usage", STYLES, "off")
    broker, agent = call.gateway.feature(Broker), call.agent
    since = today(call.gateway.settings) - timedelta(_DAYS - 1)
    facts = await broker.session_facts(agent, call.session_key)
    month = await broker.spending.totals("agent", since=since, agent=agent.id)
    facts[f"Agent in {_DAYS} days"] = str(total(month.values()))
    money, tokens = agent.own.daily_budget_usd, agent.own.daily_budget_tokens
    if limits := [text for text in (money and dollars(money), tokens and f"{tokens:,.0f} tokens") if text]:
        facts["Daily budget"] = " or ".join(limits)
    return "\n".join(f"- {name}: {value}" for name, value in facts.items())
