"""What the owners are told when addresses that their agents used turn out to be closed."""

import logging

from agentproc.shared.threads import run_in_thread
from supervisor.channels.feature import Channels
from supervisor.features.network.in_use import addresses_in_use
from supervisor.gateway.state import GatewayState


async def tell_of_closed_addresses(gateway: GatewayState, channels: Channels) -> None:
    if not (found := await run_in_thread(addresses_in_use, gateway.settings, abandon_on_cancel=True)):
        return
    listed = ", ".join(f"`{each.address}` ({each.agent_id})" for each in found)
    text = (
        f"Agents reach nothing on this host or your network until you open it. These seem to be in use: {listed}. "
        "Run `clawherd network suggest` to open them, or answer when an agent asks for one."
    )
    logging.getLogger("network").warning(text)
    if gateway.settings.config.channels.networks:
        await channels.service.tell_owners(f"ℹ️ {text}", notice_id="closed-addresses")
