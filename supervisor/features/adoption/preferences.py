"""From the rows of OpenClaw's `sessions.json` to the supervisor's own preferences and routes."""

import logging
from contextlib import suppress
from typing import Any, get_args

from agentproc.protocol.models import ThinkingLevel
from supervisor.base.errors import UserError
from supervisor.channels.feature import Channels
from supervisor.channels.sending import destination_of
from supervisor.config.accounts.settings import find_account
from supervisor.features.adoption.rows import Rows
from supervisor.gateway.feature import GatewayContext
from supervisor.gateway.turns.plan import switch_model
from supervisor.gateway.turns.queueing import DROP_POLICIES, MODES

log = logging.getLogger("gateway")

# A row's field, our name for it, and the values that we have. Elevation is taken over only where it was refused.
_CHOICES = (
    ("thinkingLevel", "thinking", get_args(ThinkingLevel)),
    ("verboseLevel", "verbose", ("on", "off", "full")),
    ("elevatedLevel", "elevated", ("off",)),
    ("groupActivation", "activation", ("mention", "always")),
    ("queueMode", "queue", tuple(MODES)),
    ("queueDrop", "drop", DROP_POLICIES),
    ("queueCap", "cap", range(1, 1001)),
    ("queueDebounceMs", "debounce", range(60_001)),
)


async def adopt(gateway: GatewayContext, channels: Channels, agent_id: str, rows: Rows) -> None:
    for key, row in rows.items():
        if not key.startswith(f"agent:{agent_id}:") or "clawherdTranscriptBytes" in row:
            continue
        choices = {}
        for field, name, known in _CHOICES:
            value = row.get(field)
            if type(value) in (str, int) and value in known:
                choices[name] = str(value)
        if choices:
            await gateway.preferences.set(key, **choices)
        await _adopt_model(gateway, agent_id, key, row)
        _adopt_route(gateway, channels, key, row)


async def _adopt_model(gateway: GatewayContext, agent_id: str, key: str, row: dict[str, Any]) -> None:
    """OpenClaw also notes there a fallback that it took by itself."""
    if not row.get("modelOverride") or row.get("modelOverrideSource") == "auto":
        return
    ref = "/".join(str(row[field]) for field in ("providerOverride", "modelOverride") if row.get(field))
    if row.get("authProfileOverrideSource") == "user":
        ref += f"@{row.get('authProfileOverride')}"
    try:
        await switch_model(gateway, gateway.settings.agents[agent_id], key, ref)
    except UserError as error:
        log.warning("%s was on %s in OpenClaw, and now follows the config: %s", key, ref, error)


def _adopt_route(gateway: GatewayContext, channels: Channels, key: str, row: dict[str, Any]) -> None:
    delivery = row.get("delivery")
    chat = delivery.get("context") if isinstance(delivery, dict) else row.get("deliveryContext")
    if not isinstance(chat, dict):
        chat = {
            name: row.get(f"last{name[0].upper()}{name[1:]}") for name in ("channel", "to", "accountId", "threadId")
        }
    channel, to, account, thread = (str(chat.get(name) or "") for name in ("channel", "to", "accountId", "threadId"))
    if channel and to:
        with suppress(UserError):  # It was the web chat, or an account that is gone.
            destination = destination_of(find_account(gateway.settings, channel, account or None), to, thread or None)
            channels.service.inbox.set_route(key, destination)
