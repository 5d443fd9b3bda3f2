"""What the owners are told when folders that their agents used turn out to be closed."""

import logging

from agentproc.shared.threads import run_in_thread
from supervisor.channels.feature import Channels
from supervisor.features.folders.in_use import folders_in_use
from supervisor.gateway.state import GatewayState


async def tell_of_closed_folders(gateway: GatewayState, channels: Channels) -> None:
    if not (found := await run_in_thread(folders_in_use, gateway.settings, abandon_on_cancel=True)):
        return
    listed = ", ".join(f"`{each.path}` ({each.agent_id})" for each in found)
    text = (
        f"Agents see none of your folders until you open them. These seem to be in use: {listed}. "
        "Run `clawherd folders suggest` to open them, or answer when an agent asks for one."
    )
    logging.getLogger("tools").warning(text)
    if gateway.settings.config.channels.networks:
        await channels.service.tell_owners(f"ℹ️ {text}", notice_id="closed-folders")
