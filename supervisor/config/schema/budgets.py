"""The budget keys that an agent, a person and a group have in common."""

from supervisor.config.schema.base import GuardedSection, PositiveNumber


class BudgetConfig(GuardedSection, frozen=True):
    daily_budget_usd: PositiveNumber | None = None
    daily_budget_tokens: PositiveNumber | None = None
    monthly_budget_usd: PositiveNumber | None = None
    monthly_budget_tokens: PositiveNumber | None = None

    @property
    def has_dollar_budget(self) -> bool:
        return bool(self.daily_budget_usd or self.monthly_budget_usd)
