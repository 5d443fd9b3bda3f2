"""The agents' processes, kept in step with the settings."""

import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import trio

from agentproc.protocol.frames import CallFailed, ItemT, Request, ResultT, pack
from agentproc.protocol.lifecycle import REFUSED, ForkAgent, StartAgent
from agentproc.protocol.link import Handlers, Link
from agentproc.protocol.turns import Nudge
from agentproc.protocol.version import VERSION
from supervisor.config.settings import AgentSettings, Settings
from supervisor.processes.program import Program
from supervisor.processes.table import ProcessTable
from supervisor.processes.template import Template
from supervisor.processes.worker import State, Worker


class AgentProgram(Program):
    def __init__(self, agent: AgentSettings, template: Template, handlers: Handlers) -> None:
        self.agent = agent
        self.handlers = handlers
        self.enforcer: str | None = None
        self._template = template

    async def launch(self, connection: socket.socket, log: int, link: Link) -> int:
        if self.agent.blocked:
            raise CallFailed(self.agent.blocked, REFUSED)
        while True:
            try:
                self._template.request_fork(connection.fileno(), log)
                break
            except BlockingIOError:
                await trio.sleep(0.05)
        connection.close()  # so that we notice if the template dies with the request in hand
        return await link.call(ForkAgent(VERSION, pack(self.agent.spec)))

    async def greet(self, link: Link) -> None:
        self.enforcer = await link.call(StartAgent())
        if not self._template.is_shared:
            self._template.close()


class AgentHost:
    """One agent's process, and the turns that are using it."""

    def __init__(self, program: AgentProgram, table: ProcessTable) -> None:
        agent = program.agent
        self.program = program
        self.worker = Worker(f"agent {agent.id}", program, agent.limits, table)
        self.slots = trio.CapacityLimiter(agent.max_concurrent)
        self.nudges = 0
        self._users = 0
        self._held = False
        self._changed = trio.Event()

    @asynccontextmanager
    async def in_use(self, *, nested: bool = False) -> AsyncIterator[Link]:
        """The link for one turn. A `nested` turn is one that a running turn waits for, so it is never held back."""
        while self._held and not (nested and self._users):
            await self._changed.wait()
        self._users += 1
        try:
            yield await self.worker.link()
        finally:
            self._users -= 1
            self._notify()

    async def call(self, request: Request[ItemT, ResultT]) -> ResultT:
        return await (await self.worker.link()).call(request)

    @property
    def in_a_turn(self) -> bool:
        return self._users > 0

    def nudge(self) -> None:
        """Have its running turns ask for what has changed since they were planned."""
        if self._users:
            self.nudges += 1
            self.worker.notify(Nudge(self.nudges))

    def hold(self) -> None:
        """Make new turns wait until `release`."""
        self._held = True

    def release(self) -> None:
        self._held = False
        self._notify()

    async def idle(self) -> None:
        while self._users:
            await self._changed.wait()

    def _notify(self) -> None:
        self._changed.set()
        self._changed = trio.Event()


class Agents:
    def __init__(
        self, template: Template, table: ProcessTable, nursery: trio.Nursery, handlers: Callable[[str], Handlers]
    ) -> None:
        self.hosts: dict[str, AgentHost] = {}
        self._template = template
        self._table = table
        self._nursery = nursery
        self._handlers = handlers
        self._wanted: dict[str, AgentSettings] = {}
        self._unstarted: set[str] = set()
        # Agents whose old process is finishing its turns.
        self._outgoing: set[str] = set()

    def __getitem__(self, agent_id: str) -> AgentHost:
        if agent_id not in self._wanted:
            raise CallFailed(f"there is no agent {agent_id!r}", "unavailable")
        return self.hosts[agent_id]

    def changes(self, new: Settings) -> list[str]:
        old = self._wanted
        return [
            *(f"start agent {name}" for name in new.agents if name not in old),
            *(f"stop agent {name}" for name in old if name not in new.agents),
            *(f"restart agent {name}" for name in old if name in new.agents and self._is_stale(new.agents[name])),
        ]

    def apply(self, settings: Settings) -> None:
        """From now on every turn runs under `settings`. A process that must go finishes its turns first."""
        self._wanted = settings.agents
        self._template.is_shared = len(settings.agents) > 1
        for name, host in self.hosts.items():
            host.nudge()
            if agent := settings.agents.get(name):
                host.worker.limits = agent.limits
                host.slots.total_tokens = agent.max_concurrent
            if name not in self._outgoing | self._unstarted and (agent is None or self._is_stale(agent)):
                self._outgoing.add(name)
                host.hold()
                self._nursery.start_soon(self._replace, name)
        self._start_new()

    async def settled(self) -> None:
        """Wait for the starts and restarts that no running turn is holding up."""
        for name, host in list(self.hosts.items()):
            while name in self._outgoing and not host.in_a_turn:
                await trio.sleep(0.01)
        for name, host in list(self.hosts.items()):
            if name not in self._unstarted:
                await host.worker.settled()

    async def stop(self) -> None:
        async with trio.open_nursery() as nursery:
            for name in self.hosts.keys() - self._unstarted:
                nursery.start_soon(self.hosts[name].worker.stop)

    def _is_stale(self, agent: AgentSettings) -> bool:
        host = self.hosts[agent.id]
        running = host.program.agent
        # A reload is also the owner's way to say that what blocked an agent has been mended.
        mended = host.worker.state is State.BLOCKED and not agent.blocked
        return mended or (running.spec, running.blocked) != (agent.spec, agent.blocked)

    async def _replace(self, name: str) -> None:
        host = self.hosts[name]
        await host.idle()
        await host.worker.settled()
        if name in self._wanted:
            host.program.agent = self._wanted[name]
            host.worker.restart()
        else:
            await host.worker.stop()
            del self.hosts[name]
        self._outgoing.remove(name)
        host.release()
        self._start_new()

    def _start_new(self) -> None:
        """A new agent waits for the outgoing ones, whose confinement does not hide its folders."""
        for name, agent in self._wanted.items():
            if name not in self.hosts:
                self.hosts[name] = AgentHost(AgentProgram(agent, self._template, self._handlers(name)), self._table)
                self._unstarted.add(name)
        if self._outgoing:
            return
        for name in self._unstarted:
            if name in self._wanted:
                self.hosts[name].program.agent = self._wanted[name]
                self._nursery.start_soon(self.hosts[name].worker.run)
            else:
                self.hosts.pop(name).worker.abandon()
        self._unstarted.clear()
