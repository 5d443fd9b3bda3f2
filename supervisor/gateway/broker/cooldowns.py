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
class _Trouble:
    kind: str
    failures: int = 0
    rounds: int = 0
    until: float = 0


class Cooldowns:
    def __init__(self) -> None:
        self._troubles: dict[_Scope, _Trouble] = {}

    def seconds_left(self, model: ModelSpec, key: Credential) -> float:
        ends = [self._troubles[scope].until for scope in _scopes(model, key) if scope in self._troubles]
        return max(0, max(ends) - trio.current_time()) if ends else 0

    def succeeded(self, model: ModelSpec, key: Credential) -> None:
        for scope in _scopes(model, key):
            self._troubles.pop(scope, None)

    def failed(self, model: ModelSpec, key: Credential, kind: str, retry_after: float | None = None) -> bool:
        """Returns whether another key might do better. A fault of the request itself cools nothing down."""
        kinds = zip(_scopes(model, key), (_OF_THE_KEY, _OF_THE_KEY_AND_MODEL, _OF_THE_MODEL), strict=True)
        if not (scope := next((scope for scope, covered in kinds if kind in covered), None)):
            return False
        trouble, now = self._troubles.setdefault(scope, _Trouble(kind)), trio.current_time()
        trouble.kind = kind
        trouble.failures += 1
        # Retries within one cool-down do not lengthen it.
        if trouble.until <= now and (scope.key or trouble.failures >= _OUTAGE_FAILURES):
            usual = _SECONDS[min(trouble.rounds, len(_SECONDS) - 1)]
            trouble.until = now + (usual if retry_after is None else min(retry_after, _SECONDS[-1]))
            trouble.rounds += 1
        return scope.key is not None

    def clear(self) -> None:
        self._troubles.clear()

    def status(self) -> list[dict[str, object]]:
        now = trio.current_time()
        return [
            {
                "provider": scope.provider,
                "key": scope.key and scope.key.name,
                "model": scope.model,
                "reason": trouble.kind,
                "seconds": round(trouble.until - now),
            }
            for scope, trouble in self._troubles.items()
            if trouble.until > now
        ]


def _scopes(model: ModelSpec, key: Credential) -> tuple[_Scope, _Scope, _Scope]:
    provider = model.provider
    return _Scope(provider, key, None), _Scope(provider, key, model.id), _Scope(provider, None, model.id)
