"""The sessions that stay in memory between their turns."""

from agentproc.sessions.session import Session

MAX_SESSIONS = 64
MAX_BYTES = 32 * 1024 * 1024


class SessionCache:
    def __init__(self) -> None:
        self._resting: dict[str, Session] = {}  # least recently used first
        self._bytes = 0

    def take(self, key: str) -> Session | None:
        if session := self._resting.pop(key, None):
            self._bytes -= session.weight
        return session

    def put(self, session: Session) -> None:
        self._resting[session.key] = session
        self._bytes += session.weight
        while len(self._resting) > MAX_SESSIONS:
            self.take(next(iter(self._resting)))
        # The largest does not count: reading it again for each of its turns would be the worst of all.
        if self._bytes > MAX_BYTES:
            largest = max(self._resting.values(), key=lambda resting: resting.weight)
            for key in [key for key in self._resting if key not in (largest.key, session.key)]:
                if self._bytes - largest.weight > MAX_BYTES:
                    self.take(key)
