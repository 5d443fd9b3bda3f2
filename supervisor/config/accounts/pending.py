"""The requests that wait for the owner."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from supervisor.config.accounts.pairing import PairingRequest
    from supervisor.config.settings import Settings


def pending(settings: "Settings", channel: str | None, account: str | None) -> list[tuple[str, "PairingRequest"]]:
    """Each with its channel. With no channel named, those of every configured one."""
    from supervisor.config.accounts.network import network_named
    from supervisor.config.accounts.pairing import Pairing
    from supervisor.config.routing import ids

    channels = [network_named(channel).name] if channel else settings.config.channels.networks
    found = ((name, request) for name in channels for request in Pairing(settings.paths, name).pending())
    return [(name, request) for name, request in found if not account or request.account_id == ids.account_id(account)]
