"""What has failed lately, so that another key or model is tried first. A cool-down is no wider than its failure."""

from dataclasses import dataclass
from typing import NamedTuple

import trio

from agentproc.protocol.models import ModelSpec
from supervisor.config.settings import Credential

_SECONDS = (60, 300, 1500, 3600)
# One error of a server says little.
_OUTAGE_FAILURES = 3

_OF_THE_KEY = ("auth", "billing")
_OF_THE_KEY_AND_MODEL = ("rate_limit", "forbidden", "not_found")
_OF_THE_MODEL = ("server", "network", "silent")


class _Scope(NamedTuple):
    provider: str
    key: Credential | None
    model: str | None


@dataclass
class _Cooldown:
    kind: str
    failures: int = 0
    rounds: int = 0
    until: float = 0


class Cooldowns:
    """How long to avoid a key, a model, or the two together after a failure. It lives in memory."""

    def __init__(self) -> None:
        self._cooldowns: dict[_Scope, _Cooldown] = {}

    def seconds_left(self, model: ModelSpec, key: Credential) -> float:
        ends = [self._cooldowns[scope].until for scope in _scopes(model, key) if scope in self._cooldowns]
        return max(0, max(ends) - trio.current_time()) if ends else 0

    def succeeded(self, model: ModelSpec, key: Credential) -> None:
        for scope in _scopes(model, key):
            self._cooldowns.pop(scope, None)

    def failed(self, model: ModelSpec, key: Credential, kind: str, retry_after: float | None = None) -> bool:
        """Returns whether another key might do better. A fault of the request itself cools nothing down."""
        kinds = zip(_scopes(model, key), (_OF_THE_KEY, _OF_THE_KEY_AND_MODEL, _OF_THE_MODEL), strict=True)
        if not (scope := next((scope for scope, covered in kinds if kind in covered), None)):
            return False
        cooldown, now = self._cooldowns.setdefault(scope, _Cooldown(kind)), trio.current_time()
        cooldown.kind = kind
        cooldown.failures += 1
        # Retries within one cool-down do not lengthen it.
        if cooldown.until <= now and (scope.key or cooldown.failures >= _OUTAGE_FAILURES):
            usual = _SECONDS[min(cooldown.rounds, len(_SECONDS) - 1)]
            cooldown.until = now + (usual if retry_after is None else min(retry_after, _SECONDS[-1]))
            cooldown.rounds += 1
        return scope.key is not None

    def clear(self) -> None:
        self._cooldowns.clear()

    def status(self) -> list[dict[str, object]]:
        now = trio.current_time()
        return [
            {
                "provider": scope.provider,
                "key": scope.key and scope.key.name,
                "model": scope.model,
                "reason": cooldown.kind,
                "seconds": round(cooldown.until - now),
            }
            for scope, cooldown in self._cooldowns.items()
            if cooldown.until > now
        ]


def _scopes(model: ModelSpec, key: Credential) -> tuple[_Scope, _Scope, _Scope]:
    provider = model.provider
    return _Scope(provider, key, None), _Scope(provider, key, model.id), _Scope(provider, None, model.id)
