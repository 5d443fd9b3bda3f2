"""Who the account is, and whether it can use encryption."""

import logging
from contextlib import suppress
from pathlib import Path

import msgspec

from agentproc.shared.disk import replace_file
from supervisor.base.database import repair_foreign
from supervisor.base.stored import Versioned, load_stored
from supervisor.channels.errors import AccountFailed, TryLater
from supervisor.channels.networks.matrix.client import Client, Refused, TokenRefused
from supervisor.channels.networks.matrix.network import MatrixConfig

log = logging.getLogger("channel")

_LOGIN = "login.json"
_VERSION = 1


class _Login(Versioned):
    """What a password got us, so that each start is not a new device."""

    homeserver: str = ""
    user: str = ""
    access_token: str = ""


async def sign_in(client: Client, config: MatrixConfig, folder: Path) -> None:
    """Sets the client's token, user and device."""
    try:
        if config.access_token:
            await _identify(client, config.access_token)
        else:
            await _use_password(client, config, folder / _LOGIN)
    except Refused as refusal:
        raise AccountFailed(f"{refusal}; check its homeserver, userId and credential") from None
    client.device_id = client.device_id or config.device_id


async def start_encryption(client: Client, config: MatrixConfig, folder: Path) -> None:
    """Unless the device's keys are another program's: replacing them would break that one, and gain us nothing."""
    if config.encryption is False:
        return
    if client.device_id:
        known = await client.call("POST", "keys", "query", body={"device_keys": {client.user_id: [client.device_id]}})
        published = known.get("device_keys", {}).get(client.user_id, {}).get(client.device_id, {}).get("keys", {})
        repair_foreign(folder / f"{client.user_id}_{client.device_id}.db")  # as nio names its store
        client.load_store()
        if not published or client.olm.account.identity_keys["ed25519"] in published.values():
            client.olm.account.shared = client.olm.account.shared and bool(published)
            return
        if not config.access_token:
            (folder / _LOGIN).unlink()
            raise TryLater("the keys of its device are lost, so it logs in as a new one")
        client.olm = None
    reason = "its token is not that of a device of its own, so it cannot encrypt; use a userId and a password instead"
    if config.encryption:
        raise AccountFailed(reason)
    log.warning(reason)


async def _identify(client: Client, token: str) -> None:
    if not (token.isascii() and token.isprintable()):
        raise AccountFailed("its accessToken holds a character that no token has; copy it again")
    client.access_token = token
    me = await client.call("GET", "account", "whoami")
    client.user_id, client.device_id = me["user_id"], me.get("device_id")


async def _use_password(client: Client, config: MatrixConfig, path: Path) -> None:
    saved = load_stored(path, _Login(_VERSION))
    if (saved.homeserver, saved.user) == (client.homeserver, config.user_id):
        with suppress(TokenRefused):
            return await _identify(client, saved.access_token)
    client.access_token = ""
    request = {
        "type": "m.login.password",
        "identifier": {"type": "m.id.user", "user": config.user_id},
        "password": config.password,
        "initial_device_display_name": config.device_name or "clawherd",
    }
    token = (await client.call("POST", "login", body=request))["access_token"]
    replace_file(path, msgspec.json.encode(_Login(_VERSION, client.homeserver, config.user_id or "", token)))
    return await _identify(client, token)
