"""What a command leaves running keeps the folders that it began with, so it must end when its holder loses one."""

from agentproc.protocol.spaces import Space
from supervisor.base.envelope import Principal
from supervisor.config.people.access import Access, space_of
from supervisor.config.people.household import Household


class CommandHolders:
    """Who has run commands in each place, such as an agent's process or a container, and with which space."""

    def __init__(self) -> None:
        self._known: set[tuple[str, str, Principal, Space]] = set()

    def __bool__(self) -> bool:
        return bool(self._known)

    def add(self, place: str, household: Household, agent_id: str, access: Access) -> None:
        entry = place, agent_id, access.principal, access.space
        if entry not in self._known and household.current(access.principal):
            self._known.add(entry)

    def take_revoked(self, household: Household) -> set[str]:
        """The places in which somebody has since been removed or lost a folder. They are forgotten."""
        places = {entry[0] for entry in self._known if _has_lost_folders(household, *entry[1:])}
        self._known = {entry for entry in self._known if entry[0] not in places}
        return places


def _has_lost_folders(household: Household, agent_id: str, principal: Principal, had: Space) -> bool:
    agent, current = household.settings.agents.get(agent_id), household.current(principal)
    if not (agent and current):
        return True
    has = space_of(household, agent, current)
    may_write = _writable(has)
    return not (_writable(had) <= may_write and {had.root, *had.readable} <= {has.root, *has.readable, *may_write})


def _writable(space: Space) -> set[str]:
    return {*filter(None, (space.root if space.is_writable else None, space.shared)), *space.writable}
