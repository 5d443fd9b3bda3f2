"""Writes `definitions.json` from the tools' modules."""

import msgspec

from supervisor.base.discovery import members
from supervisor.gateway.turns.tools import DEFINITIONS, load_tool


def current_definitions() -> bytes:
    definitions = [load_tool(name).definition for name in members("supervisor.features.tools")]
    return b"[\n" + b",\n".join(map(msgspec.json.encode, definitions)) + b"\n]\n"


if __name__ == "__main__":
    DEFINITIONS.write_bytes(current_definitions())
