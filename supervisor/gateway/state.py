"""What every part of a running gateway shares."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from supervisor.base.tasks import Tasks
from supervisor.config.people.household import Household
from supervisor.config.settings import Settings
from supervisor.gateway.agents.registry import Agents
from supervisor.gateway.preferences import Preferences
from supervisor.gateway.processes.table import ProcessTable

if TYPE_CHECKING:
    from supervisor.config.accounts.people import People

Phase = Literal["ready", "reloading", "stopping"]


@dataclass(eq=False)
class GatewayState:
    """The config in force, the processes, and the way to start a task. It knows nothing of turns or features."""

    settings: Settings  # replaced whole by a reload, so read it afresh
    tasks: Tasks
    processes: ProcessTable
    agents: Agents
    preferences: Preferences
    phase: Phase | None = None  # None while starting
    _people: "People | None" = None
    _operator_only: Household | None = None

    @property
    def people(self) -> "People":
        """Whom the accounts admit, as of now."""
        if not self._people or not self._people.is_current(self.settings):
            from supervisor.config.accounts.people import People

            self._people = People(self.settings)
            self._people.household.save()
        return self._people

    @property
    def household(self) -> Household:
        """Everybody's name and role, as of now."""
        if self.settings.config.channels.networks:
            return self.people.household
        if not self._operator_only or self._operator_only.settings is not self.settings:
            self._operator_only = Household(self.settings, {})
        return self._operator_only
