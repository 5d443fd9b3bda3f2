"""Which browsers are signed in.

A browser holds its pass in local storage, never in a cookie: a cookie also goes to the host's other ports, where an
agent may be listening.
"""

import hmac
import logging
import secrets
import time

import msgspec
import trio

from agentproc.shared.disk import replace_file
from agentproc.shared.threads import run_in_thread
from supervisor.base.errors import UserError
from supervisor.base.stored import Versioned, load_stored
from supervisor.frontends.ui.requests import LINK_MINUTES
from supervisor.gateway.feature import GatewayContext
from supervisor.gateway.http.exchange import HttpError
from supervisor.gateway.http.proxies import Caller

log = logging.getLogger("http")

PASS_DAYS = 30
MAX_PASSES = 100


class Credentials(msgspec.Struct):
    secret: str = ""  # the gateway's token or password
    code: str = ""  # from a sign-in link


class _Stored(Versioned):
    version: int = 1
    expiries: dict[str, float] = {}  # by a pass's digest, oldest first


class SignIns:
    def __init__(self, gateway: GatewayContext) -> None:
        self._gateway = gateway
        self._file = gateway.settings.paths.own / "sign-ins.json"
        self._saving = trio.Lock()
        self._codes: dict[str, float] = {}
        self._passes = load_stored(self._file, _Stored()).expiries

    def new_code(self) -> str:
        code = secrets.token_urlsafe(18)
        self._codes = _unexpired(self._codes) | {self._digest(code): time.time() + LINK_MINUTES * 60}
        return code

    async def admit(self, caller: Caller, credentials: Credentials) -> str:
        """A new pass, or `HttpError`."""
        if not credentials.code:
            # Guessing is limited even on loopback: a locked-out owner still has the sign-in link.
            authenticator, secret = self._gateway.endpoint.authenticator, credentials.secret.strip()
            authenticator.check_secret(caller._replace(is_local=False), secret, self._gateway.settings)
        elif self._codes.pop(self._digest(credentials.code), 0) < time.time():
            raise HttpError(401, "this link has been used or has expired; run `clawherd dashboard` for a new one")
        issued = secrets.token_urlsafe(32)
        # Only the count removes a pass: one that looks expired may have met a wrong clock.
        self._passes = dict(list(self._passes.items())[1 - MAX_PASSES :])
        self._passes[self._digest(issued)] = time.time() + PASS_DAYS * 86_400
        await self._save()
        log.info("a browser at %s signed in to the Control UI", caller.address)
        return issued

    def require(self, given: str) -> None:
        days_left = (self._passes.get(self._digest(given), 0) - time.time()) / 86_400
        if not 0 < days_left < PASS_DAYS + 1:  # With more, it was issued under a clock that was ahead.
            raise HttpError(401, "sign in first")

    async def revoke(self, given: str) -> None:
        self._passes.pop(self._digest(given), None)
        await self._save()

    def _digest(self, value: str) -> str:
        """Keyed by the gateway's secret, so that changing that signs everyone out."""
        return hmac.digest((self._gateway.settings.http.secret or "").encode(), value.encode(), "sha256").hex()

    async def _save(self) -> None:
        async with self._saving:
            stored = msgspec.json.encode(_Stored(expiries=self._passes))
            try:
                await run_in_thread(replace_file, self._file, stored)
            except OSError as error:
                raise UserError(f"cannot write {self._file}: {error.strerror}") from None


def _unexpired(expiries: dict[str, float]) -> dict[str, float]:
    return {digest: expiry for digest, expiry in expiries.items() if expiry > time.time()}
