"""Sessions, as the supervisor describes and asks about them."""

import msgspec


class ResetPolicy(msgspec.Struct, frozen=True):
    """When a session gives way to a fresh one; whichever comes first."""

    at_hour: int | None = None
    idle_minutes: float | None = None


class SessionsSpec(msgspec.Struct, frozen=True):
    directory: str
