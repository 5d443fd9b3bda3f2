"""The gateway's token or password, and the limit on guessing it."""

import hmac
import math
from dataclasses import dataclass

import trio

from supervisor.config.schema.gateway import RateLimit
from supervisor.config.settings import Settings
from supervisor.gateway.http.exchange import Exchange, HttpError
from supervisor.gateway.http.proxies import Caller, caller_of

_MAX_REMEMBERED_PEERS = 10_000
_CHALLENGE = [("www-authenticate", "Bearer")]


@dataclass
class _Failures:
    count: int
    expiry: float


class Authenticator:
    def __init__(self) -> None:
        self._failures: dict[Caller, _Failures] = {}

    def require_owner(self, exchange: Exchange, settings: Settings) -> None:
        if settings.http.auth_required:
            self.check_secret(caller_of(exchange, settings.config.gateway), exchange.bearer, settings)
        elif "origin" in exchange.headers:
            # With no credential to ask for, any web page could post here. Only browsers send this header.
            raise HttpError(403, "browsers are refused while gateway.auth.mode is none")
        exchange.mark_authenticated()

    def check_secret(self, caller: Caller, given: str, settings: Settings) -> None:
        if not settings.http.secret:
            raise HttpError(401, "the gateway has no token; set gateway.auth.token or run `clawherd setup`", _CHALLENGE)
        limit, now = settings.config.gateway.auth.rate_limit or RateLimit(), trio.current_time()
        failures = self._failures.get(caller)
        if failures is None or failures.expiry <= now:
            failures = _Failures(0, now + limit.window_ms / 1000)
        if failures.count >= limit.max_attempts:
            raise HttpError(429, "too many failed attempts", [("retry-after", str(math.ceil(failures.expiry - now)))])
        if hmac.compare_digest(given.encode(), settings.http.secret.encode()):
            return
        # Loopback is exempt by default: a lock-out there would let an agent shut its owner out.
        if given and not (limit.exempt_loopback and caller.is_local):
            self._remember(caller, failures)
            if failures.count >= limit.max_attempts:
                failures.expiry = now + limit.lockout_ms / 1000
        raise HttpError(401, "Unauthorized: send the gateway's token as `Authorization: Bearer`", _CHALLENGE)

    def _remember(self, caller: Caller, failures: _Failures) -> None:
        failures.count += 1
        self._failures[caller] = failures
        if len(self._failures) > _MAX_REMEMBERED_PEERS:
            del self._failures[next(iter(self._failures))]
