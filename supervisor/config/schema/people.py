"""`clawherd.people` and `clawherd.groups`: who is in the household."""

from supervisor.base.envelope import Role
from supervisor.config.schema.budgets import BudgetConfig
from supervisor.config.schema.network import OpenedAddresses
from supervisor.config.schema.tools import ToolLists


class PersonConfig(BudgetConfig, frozen=True):
    ids: tuple[str, ...] = ()  # such as `telegram:123`
    role: Role | None = None
    timezone: str | None = None
    guardian: str | None = None  # the name of another person here
    tools: ToolLists | None = None
    skills: tuple[str, ...] | None = None
    writable: tuple[str, ...] = ()  # folders that are opened to them, on every agent
    readable: tuple[str, ...] = ()
    network: OpenedAddresses | None = None


class GroupConfig(BudgetConfig, frozen=True):
    """By `channel:id`."""

    shared: bool = False  # whether the group may use the shared folder
    writable: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    network: OpenedAddresses | None = None
