"""The rules for connections, and what came of one, as the supervisor and its helpers pass them to each other."""

from collections.abc import Collection

import msgspec

from agentproc.protocol.network import NetworkMode


class NetworkRules(msgspec.Struct, frozen=True):
    mode: NetworkMode = "public"
    opened: tuple[str, ...] = ()  # whatever address they turn out to have
    listed: tuple[str, ...] = ()  # only at a public address
    # The keys that a refusal names.
    allow_key: str = "clawherd.defaults.network.allow"
    mode_key: str = "clawherd.defaults.network.mode"

    def adding(self, opened: Collection[str] = (), listed: Collection[str] = ()) -> "NetworkRules":
        return msgspec.structs.replace(self, opened=(*self.opened, *opened), listed=(*self.listed, *listed))


class Attempt(msgspec.Struct, frozen=True):
    """A connection that was asked for."""

    name: str | None
    address: str | None  # None if the name was not even looked up
    port: int
    is_allowed: bool = False
    is_private: bool = False

    @property
    def target(self) -> str:
        """The narrowest entry of `allow` that opens it. A name could be pointed anywhere, so a private one is not."""
        return with_port(self.address if self.is_private else self.name or self.address, self.port)

    def refusal(self, rules: NetworkRules) -> str:
        host = with_port(self.name or self.address, self.port)
        if rules.mode == "none":
            return f'{host} is refused: {rules.mode_key} is "none".'
        cause = f"{self.address} is a private or local address" if self.is_private else "it is not on the allow list"
        return f'{host} is refused: {cause}. The owner can add "{self.target}" to {rules.allow_key}.'


def with_port(host: object, port: int) -> str:
    return f"[{host}]:{port}" if ":" in str(host) else f"{host}:{port}"
