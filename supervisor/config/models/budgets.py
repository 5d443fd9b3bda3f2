"""The limits that the config sets on what an agent, a person or a group may spend."""

from collections.abc import Iterator
from datetime import date
from typing import Literal, NamedTuple

import msgspec

from supervisor.base.envelope import Principal
from supervisor.config.models.ledger import Ledger, Totals, dollars, total
from supervisor.config.people.access import group_config
from supervisor.config.people.holders import configured_groups
from supervisor.config.people.household import Household, HouseholdMember
from supervisor.config.schema.budgets import BudgetConfig
from supervisor.config.settings import AgentSettings

Period = Literal["daily", "monthly"]
Unit = Literal["Usd", "Tokens"]


class BudgetAccount(NamedTuple):
    """What one agent, or one person or group on all agents, spends in a period."""

    column: Literal["agent", "holder"]
    key: str
    period: Period

    def start(self, today: date) -> date:
        return today if self.period == "daily" else today.replace(day=1)

    def stored(self, ledger: Ledger, today: date) -> Totals:
        """Blocks."""
        return total(ledger.totals(self.column, since=self.start(today), **{str(self.column): self.key}).values())


class Budget(msgspec.Struct, frozen=True):
    account: BudgetAccount
    name: str  # of whoever has it, as in `agent main`
    section: str  # of the config
    unit: Unit
    limit: float

    @property
    def setting(self) -> str:
        return f"{self.section}.{self.account.period}Budget{self.unit}"

    def spent(self, used: Totals) -> float:
        return used.cost if self.unit == "Usd" else used.tokens

    def amount(self, number: float) -> str:
        return dollars(number) if self.unit == "Usd" else f"{number:,.0f} tokens"

    def progress(self, used: Totals) -> str:
        return f"{self.amount(self.spent(used))} of {self.amount(self.limit)}"

    def exhaustion(self) -> str:
        """What to say once it is used up."""
        pronoun = "its" if self.account.column == "agent" else "the"
        renewal = "after midnight" if self.account.period == "daily" else "on the first of next month"
        used_up = f"{self.name} has used {pronoun} {self.account.period} budget of {self.amount(self.limit)}"
        return f"{used_up}; it begins again {renewal}, or the owner can raise {self.setting}"

    def report(self, used: Totals) -> dict[str, object]:
        return {
            "name": self.name,
            "period": self.account.period,
            "unit": self.unit.lower(),
            "limit": self.limit,
            "used": self.spent(used),
            "progress": self.progress(used),
        }


def budgets_of_run(household: Household, agent: AgentSettings, principal: Principal) -> list[Budget]:
    """Those of its person or group, then those of its agent."""
    if principal.kind == "group":
        own = _of_group(principal, group_config(household.settings, principal))
    else:
        own = _of_person(household.person(principal.id) if principal.id else household.first_owner)
    return [*own, *_of_agent(agent)]


def all_budgets(household: Household) -> list[Budget]:
    settings = household.settings
    return [
        *(budget for agent in settings.agents.values() for budget in _of_agent(agent)),
        *(budget for person in household.everybody for budget in _of_person(person)),
        *(budget for group, entry in configured_groups(settings).items() for budget in _of_group(group, entry)),
    ]


def _of_agent(agent: AgentSettings) -> Iterator[Budget]:
    return _budgets(agent.own, "agent", agent.id, f"agent {agent.id}", f"clawherd.agents.{agent.id}")


def _of_person(person: HouseholdMember) -> Iterator[Budget]:
    return _budgets(person.config, "holder", person.key, person.label, f"clawherd.people.{person.name}")


def _of_group(group: Principal, entry: BudgetConfig | None) -> Iterator[Budget]:
    name, section = f"the group {group.id}", f"clawherd.groups.{group.id}"
    return _budgets(entry or BudgetConfig(), "holder", group.key, name, section)


def _budgets(
    config: BudgetConfig, column: Literal["agent", "holder"], key: str, name: str, section: str
) -> Iterator[Budget]:
    """The monthly ones first, since midnight does not renew them."""
    limits: dict[tuple[Period, Unit], float | None] = {
        ("monthly", "Usd"): config.monthly_budget_usd,
        ("monthly", "Tokens"): config.monthly_budget_tokens,
        ("daily", "Usd"): config.daily_budget_usd,
        ("daily", "Tokens"): config.daily_budget_tokens,
    }
    for (period, unit), limit in limits.items():
        if limit:
            yield Budget(BudgetAccount(column, key, period), name, section, unit, limit)
