"""An agent's own settings laid over everyone's."""

from typing import TypeVar

import msgspec

SectionT = TypeVar("SectionT", bound=msgspec.Struct)


def overlay(base: SectionT, *overrides: msgspec.Struct) -> SectionT:
    """`base` with each key that an override sets, the last one winning. Sections merge; lists and maps replace."""
    for override in overrides:
        changes = {
            name: overlay(getattr(base, name), value) if isinstance(value, msgspec.Struct) else value
            for name, value in msgspec.structs.asdict(override).items()
            if value is not None
        }
        base = msgspec.structs.replace(base, **changes)
    return base
