"""`/usage`."""

from datetime import timedelta
from functools import partial

from supervisor.config.models.budgets import BudgetAccount
from supervisor.config.models.ledger import today, total
from supervisor.gateway.broker.footer import STYLES
from supervisor.gateway.broker.spending import Spending
from supervisor.gateway.turns.commands import CommandCall, SlashCommand
from supervisor.gateway.turns.run import Run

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
    agent, run = call.agent, Run(call.gateway, [call.submission])
    facts = await spending.session_facts(agent, call.session_key)
    if run.access.is_owners:
        since = today(call.gateway.settings) - timedelta(_DAYS - 1)
        recent = await spending.totals("agent", since=since, agent=agent.id)
        facts[f"Agent in {_DAYS} days"] = str(total(recent.values()))
    else:
        facts.pop("Agent today", None)
    this_month = await spending.used(BudgetAccount("holder", run.access.principal.key, "monthly"))
    facts["This group this month" if run.access.is_groups else "You this month"] = str(this_month)
    lines = [f"- {name}: {value}" for name, value in facts.items()]
    for budget in spending.budgets(run):
        progress = budget.progress(await spending.used(budget.account))
        lines.append(f"- {budget.account.period.capitalize()} budget of {budget.name}: {progress}")
    return "\n".join(lines)
