"""`network` under `clawherd`'s agents, people, groups and MCP servers, and `clawherd.secrets`."""

from typing import Annotated

import msgspec

from agentproc.protocol.network import NetworkMode
from supervisor.config.schema.base import GuardedSection


class OpenedAddresses(GuardedSection, frozen=True):
    allow: tuple[str, ...] | None = None


class ServerNetwork(OpenedAddresses, frozen=True):
    mode: NetworkMode | None = None


class NetworkConfig(ServerNetwork, frozen=True):
    publish: tuple[Annotated[int, msgspec.Meta(ge=1024, le=65535)], ...] | None = None


class KeyConfig(GuardedSection, frozen=True):
    """By the name of the variable that holds the key."""

    hosts: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
