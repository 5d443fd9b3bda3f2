"""The sessions that stay in memory between their turns."""

from agentproc.sessions.session import Session

MAX_SESSIONS = 64
MAX_BYTES = 32 * 1024 * 1024


class SessionCache:
    """Idle sessions, the least recently used evicted first. A session in use is taken out, and put back after."""

    def __init__(self) -> None:
        self._idle: dict[str, Session] = {}  # least recently used first
        self._bytes = 0

    def take(self, key: str) -> Session | None:
        if session := self._idle.pop(key, None):
            self._bytes -= session.weight
        return session

    def put(self, session: Session) -> None:
        self._idle[session.key] = session
        self._bytes += session.weight
        while len(self._idle) > MAX_SESSIONS:
            self.take(next(iter(self._idle)))
        # The largest does not count: reading it again for each of its turns would be the worst of all.
        if self._bytes > MAX_BYTES:
            largest = max(self._idle.values(), key=lambda idle: idle.weight)
            for key in [key for key in self._idle if key not in (largest.key, session.key)]:
                if self._bytes - largest.weight > MAX_BYTES:
                    self.take(key)
