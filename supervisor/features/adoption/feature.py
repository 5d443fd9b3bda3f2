"""At the first start on OpenClaw's state, takes over what was chosen for each session, and its chat."""

from supervisor.channels.feature import Channels
from supervisor.gateway.feature import Feature, GatewayContext


class Adoption(Feature):
    """Only then: from that start on agents write `sessions.json`, so it cannot be believed."""

    def __init__(self, gateway: GatewayContext, channels: Channels) -> None:
        super().__init__(gateway)
        self._channels = channels
        paths = gateway.settings.paths
        self._done = paths.own / "sessions-adopted"
        self._rows = {}
        if not self._done.exists():
            from supervisor.features.adoption.rows import read_rows

            with gateway.tasks.guard_hook(read_rows):  # Even then, this start is the only one that may read them.
                for name in gateway.settings.agents:
                    self._rows[name] = read_rows(paths.sessions(name) / "sessions.json")

    async def run(self) -> None:
        if any(self._rows.values()):
            from supervisor.features.adoption.preferences import adopt

            while self._rows:  # Each is tried once: a later try would undo what users have chosen since.
                await self.gateway.tasks.call(adopt, self.gateway, self._channels, *self._rows.popitem())
        if not self._done.exists():
            self._done.touch()
