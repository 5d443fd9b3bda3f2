"""What an agent may see and change on the host."""

import msgspec


class ConfinementPlan(msgspec.Struct, frozen=True):
    writable: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
