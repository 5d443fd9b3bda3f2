"""The gateway's containers: which are ready, which are in use, and when each is pruned."""

import contextlib
import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from weakref import WeakValueDictionary

import msgspec
import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.reusable_event import ReusableEvent
from agentproc.protocol.tools import Mount, SandboxView
from supervisor.config.policy.sandbox import PruneSettings, SandboxSettings, SpaceFolders, resolve_sandbox
from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.sandbox.commands import in_thread
from supervisor.features.sandbox.engine import Engine, EventWatch
from supervisor.features.sandbox.inventory import Container, list_containers, record_use, remove_container, use_folder
from supervisor.features.sandbox.provision import DRAFT_ENDING, Provision
from supervisor.features.sandbox.spec import container_spec
from supervisor.gateway.state import GatewayState

log = logging.getLogger("sandbox")

_LONG_OVERDUE_SECONDS = 7 * 86_400
_CORRECTION_SECONDS = 86_400
_RETRY_SECONDS = 3600

MountSource = Callable[[AgentSettings, SandboxSettings], Sequence[Mount]]


class RunningContainer(msgspec.Struct):
    container: str
    view: SandboxView
    watch: EventWatch
    # For each agent, what it was last found to match. While that holds, using the container costs no request.
    checked: dict[str, tuple[Settings, object]] = {}

    def was_checked(self, agent_id: str, settings: Settings, mounts: object) -> bool:
        checked_under, checked_mounts = self.checked.get(agent_id, (None, None))
        return checked_under is settings and checked_mounts == mounts


class Pool:
    """`ensure` gives a running container that matches the config, and `using` keeps it from being pruned."""

    def __init__(self, gateway: GatewayState, extra_mounts: MountSource) -> None:
        self.engine = Engine()
        self._gateway = gateway
        self._extra_mounts = extra_mounts
        self._ready: dict[str, RunningContainer] = {}
        self._users: Counter[str] = Counter()
        self._locks: WeakValueDictionary[str, trio.Lock] = WeakValueDictionary()
        self._overdue_since: dict[str, float] = {}  # by container id, on the monotonic clock
        self._spared: set[str] = set()  # due for removal, but in use
        self._changed = ReusableEvent()

    @contextlib.contextmanager
    def using(self, name: str) -> Iterator[None]:
        """Keeps a container from being pruned."""
        self._users[name] += 1
        try:
            yield
        finally:
            self._users -= Counter([name])
            if name in self._ready:
                record_use(self._gateway.settings.paths, name)
            if name in self._spared and name not in self._users:
                self.review()

    def review(self) -> None:
        self._changed.set()

    async def ensure(self, agent: AgentSettings, session_key: str, sandbox: SandboxSettings) -> RunningContainer:
        """A running container that matches the config as it is now."""
        settings, extra, name = self._gateway.settings, self._extra_mounts(agent, sandbox), sandbox.container_name
        assert name
        async with self._lock(name):
            ready = self._ready.get(name)
            alive = ready is not None and ready.watch.running
            wanted = (*sandbox.mounts, *extra, sandbox.folders)
            if ready and alive and ready.was_checked(agent.id, settings, wanted):
                return ready
            spec = await in_thread(container_spec, settings, agent, sandbox, extra)
            wanted_by = partial(self._wanted_by, agent.id, name)
            provision = Provision(self.engine, settings, agent, session_key, spec, wanted_by)
            container = await provision.obtain(in_use=alive)
            record_use(settings.paths, name)
            if not (ready and alive and ready.container == container):
                self._forget(name)
                watch = await in_thread(self.engine.watch, container)
                self._ready[name] = ready = RunningContainer(container, spec.view, watch)
                self.review()
            ready.checked[agent.id] = settings, wanted
            return ready

    async def revoke(self, names: Collection[str]) -> None:
        """Remove these containers at once, with whatever runs in them."""
        for container in await in_thread(list_containers, self.engine, self._gateway.settings.paths):
            if container.name in names:
                await self._remove(container, container.name, "somebody used who has lost access")

    async def prune_forever(self) -> None:
        """Sleeps until a container is due, or something changes."""
        seconds = math.inf
        while True:
            with trio.move_on_after(max(seconds, 1)):
                await self._changed.wait()
            self._changed.clear()
            try:
                seconds = await self._prune() - time.time()
            except (CallFailed, OSError) as error:
                log.warning("containers cannot be pruned: %s", error)
                seconds = _RETRY_SECONDS

    async def _prune(self) -> float:
        """Remove what is outdated or has expired, and return the time at which the next will."""
        settings, next_due = self._gateway.settings, math.inf
        self._spared.clear()
        known = {record.name for record in use_folder(settings.paths).glob("*")}
        containers = await in_thread(list_containers, self.engine, settings.paths)
        for name in known - {container.name for container in containers} - self._users.keys():
            self._forget(name)  # somebody else removed it
            (use_folder(settings.paths) / name).unlink(missing_ok=True)
        for container in (each for each in containers if not each.is_browser):
            name = DRAFT_ENDING.sub("", container.name)
            prune = await in_thread(self._prune_rules, container)
            if prune and (due := self._due(container, prune)) > time.time():
                next_due = min(next_due, due)
            elif name in self._users:
                self._spared.add(name)
            else:
                await self._remove(container, name, "has expired" if prune else "the config no longer asks for")
        return next_due

    def _due(self, container: Container, prune: PruneSettings) -> float:
        """One that seems to have expired long ago may show a wrong clock, which gets a day to be corrected."""
        now, expires = time.time(), container.expires(prune)
        if now - expires < _LONG_OVERDUE_SECONDS:
            self._overdue_since.pop(container.id, None)
            return expires
        waited = trio.current_time() - self._overdue_since.setdefault(container.id, trio.current_time())
        return now + _CORRECTION_SECONDS - waited

    async def _remove(self, container: Container, name: str, reason: str) -> None:
        async with self._lock(name):
            if (ready := self._ready.get(name)) and ready.container == container.id:
                self._forget(name)
            await in_thread(remove_container, self.engine, self._gateway.settings.paths, container)
        self._overdue_since.pop(container.id, None)
        log.info("removed %s, which %s", container.name, reason)

    def _prune_rules(self, container: Container) -> PruneSettings | None:
        """None for a container that no longer matches the config."""
        agent = self._gateway.settings.agents.get(container.agent_id)
        made_for = container.session_key, container.name, container.folders
        if agent and self._fingerprint(agent, *made_for) == container.fingerprint:
            return resolve_sandbox(self._gateway.settings, agent, container.session_key).prune
        return None

    def _wanted_by(self, agent_id: str, name: str, fingerprint: str) -> str | None:
        for other in self._gateway.settings.agents.values():
            if other.id != agent_id and self._fingerprint(other, f"agent:{other.id}:any", name) == fingerprint:
                return other.id
        return None

    def _fingerprint(
        self, agent: AgentSettings, session_key: str, name: str, folders: SpaceFolders | None = None
    ) -> str | None:
        """Of the container that the session would get, if it would have this name."""
        settings = self._gateway.settings
        sandbox = resolve_sandbox(settings, agent, session_key, folders)
        if sandbox.container_name == name:
            with contextlib.suppress(CallFailed):
                return container_spec(settings, agent, sandbox, self._extra_mounts(agent, sandbox)).fingerprint
        return None

    def _lock(self, name: str) -> trio.Lock:
        return self._locks.setdefault(name, trio.Lock())

    def _forget(self, name: str) -> None:
        if ready := self._ready.pop(name, None):
            ready.watch.close()
