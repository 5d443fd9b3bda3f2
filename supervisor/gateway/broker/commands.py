"""`/usage`."""

from datetime import timedelta
from functools import partial

from supervisor.config.models.ledger import dollars, today, total
from supervisor.gateway.broker.footer import STYLES
from supervisor.gateway.broker.spending import Spending
from supervisor.gateway.turns.commands import CommandCall, SlashCommand

_DAYS = 30


def slash_commands(spending: Spending) -> list[SlashCommand]:
    return [
        SlashCommand(
            "usage",
            "Show the tokens and cost so far, or put them under each answer: tokens, full, off.",
            partial(_usage, spending),
        ),
    ]


async def _usage(spending: Spending, call: CommandCall) -> str:
    if call.argument.lower() not in ("", "cost"):
        return await call.set_choice("usage", STYLES, "off")
    agent = call.agent
    since = today(call.gateway.settings) - timedelta(_DAYS - 1)
    facts = await spending.session_facts(agent, call.session_key)
    month = await spending.totals("agent", since=since, agent=agent.id)
    facts[f"Agent in {_DAYS} days"] = str(total(month.values()))
    money, tokens = agent.own.daily_budget_usd, agent.own.daily_budget_tokens
    if limits := [text for text in (money and dollars(money), tokens and f"{tokens:,.0f} tokens") if text]:
        facts["Daily budget"] = " or ".join(limits)
    return "\n".join(f"- {name}: {value}" for name, value in facts.items())
