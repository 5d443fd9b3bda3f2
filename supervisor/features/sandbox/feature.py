"""Gives each sandboxed run its container, and runs its commands there. Nothing is loaded until one needs it."""

import contextlib
import os
import re
from collections import deque
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.link import Handlers, Items
from agentproc.protocol.sandbox import AwaitSandboxCommand, RunInSandbox, WriteToSandbox
from agentproc.protocol.tools import Mount
from agentproc.protocol.turns import RunTurn
from supervisor.config.people.revocation import CommandHolders
from supervisor.config.policy.sandbox import SHARED_MOUNT, SandboxSettings, is_sandboxed, resolve_sandbox
from supervisor.config.policy.sandbox_spaces import sandbox_of_session, space_folders
from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.sandbox.inventory import use_folder
from supervisor.gateway.feature import Feature, GatewayContext
from supervisor.gateway.turns.run import Run

if TYPE_CHECKING:
    from supervisor.features.sandbox.commands import ContainerCommand
    from supervisor.features.sandbox.pool import MountSource, Pool

_REMEMBERED_COMMANDS = 500
_LISTING_SECONDS = 10


class Sandboxes(Feature):
    guards_turns = True

    def __init__(self, gateway: GatewayContext) -> None:
        super().__init__(gateway)
        # Other features append to this. Each source names more host folders to mount, read-only; it must be quick,
        # and may be called in a thread. A change in its answer replaces the container.
        self.mount_sources: list[MountSource] = []
        self._held: dict[str, contextlib.ExitStack] = {}
        self._holders = CommandHolders()
        # The session, container and id of the latest commands that have ended.
        self._ended: deque[tuple[str, str, str]] = deque(maxlen=_REMEMBERED_COMMANDS)

    @cached_property
    def _pool(self) -> "Pool":
        from supervisor.features.sandbox.pool import Pool

        pool = Pool(self.gateway, self._extra_mounts)
        self.gateway.tasks.keep_running(pool.prune_forever)
        return pool

    async def run(self) -> None:
        self._review()

    async def apply(self, old: Settings) -> None:
        self._review()
        if self._holders and (names := self._holders.take_revoked(self.gateway.household)):
            await self._pool.revoke(names)

    async def prepare(self, run: Run, turn: RunTurn) -> None:
        if is_sandboxed(self.gateway.settings, run.agent, run.session_key):
            sandbox, name = self._resolve(run)
            self._held.setdefault(run.id, contextlib.ExitStack()).enter_context(self._pool.using(name))
            turn.sandbox = view = (await self._pool.ensure(run.agent, run.session_key, sandbox)).view
            # A container that others use too lacks the shared folder, but this run's file tools may have it.
            if (shared := run.access.space.shared) and all(mount.guest != SHARED_MOUNT for mount in view.mounts):
                mount = Mount(os.path.realpath(shared), SHARED_MOUNT, writable=True)
                turn.sandbox = msgspec.structs.replace(view, mounts=(*view.mounts, mount))

    def finished(self, run: Run) -> None:
        if held := self._held.pop(run.id, None):
            held.close()

    async def session_facts(self, agent: AgentSettings, session_key: str) -> dict[str, str]:
        return {"Sandbox": sandbox_of_session(self.gateway.household, agent, session_key).container_name or "off"}

    async def left_running(self, session_key: str) -> list[str]:
        by_container: dict[str, list[str]] = {}
        for key, container, launch_id in self._ended:
            if key == session_key:
                by_container.setdefault(container, []).append(launch_id)
        found: list[str] = []
        for container, launch_ids in by_container.items():
            from supervisor.features.sandbox.commands import detached_processes, in_thread

            with trio.move_on_after(_LISTING_SECONDS), contextlib.suppress(CallFailed):  # The container may be gone.
                found += await in_thread(detached_processes, self._pool.engine, container, launch_ids)
        return found

    def serve_agent(self, agent_id: str, handlers: Handlers) -> None:
        commands: dict[str, ContainerCommand] = {}

        async def run_command(request: RunInSandbox, output: Items[bytes]) -> int:
            from supervisor.features.approvals.placement import check_sandbox_command
            from supervisor.features.sandbox.commands import ContainerCommand

            run = self.gateway.turns.find_run(agent_id, request.run_id)
            run.check_tool(request.model_ref, "exec")
            check_sandbox_command(run)
            sandbox, name = self._resolve(run)
            launch_id = request.launch.id
            if not re.fullmatch(r"[0-9a-f]{8}", launch_id) or launch_id in commands:
                raise CallFailed("that is not a new command's id", "denied")
            self._holders.add(name, self.gateway.household, agent_id, run.access)
            commands[launch_id] = command = ContainerCommand(self._pool.engine, request.launch)
            try:
                with self._pool.using(name):
                    ready = await self._pool.ensure(run.agent, run.session_key, sandbox)
                    status = await command.run(ready.container, output.send)
                    self._ended.append((run.session_key, ready.container, launch_id))
                    return status
            finally:
                commands.pop(launch_id).ended.set()

        async def write(request: WriteToSandbox) -> None:
            if request.launch_id not in commands:
                raise CallFailed("The command has ended")
            await commands[request.launch_id].write(request.data, request.eof)

        async def await_end(request: AwaitSandboxCommand) -> None:
            if command := commands.get(request.launch_id):
                await command.ended.wait()

        handlers.add_streaming(RunInSandbox, run_command)
        handlers.add(WriteToSandbox, write)
        handlers.add(AwaitSandboxCommand, await_end)

    def _resolve(self, run: Run) -> tuple[SandboxSettings, str]:
        folders = space_folders(self.gateway.household, run.agent, run.access.space)
        sandbox = resolve_sandbox(self.gateway.settings, run.agent, run.session_key, folders)
        if not sandbox.container_name:
            raise CallFailed("this session is no longer sandboxed; its next turn runs on the host", "denied")
        return sandbox, sandbox.container_name

    def _extra_mounts(self, agent: AgentSettings, sandbox: SandboxSettings) -> list[Mount]:
        found = (mount for source in self.mount_sources for mount in source(agent, sandbox))
        return [Mount(mount.host, mount.guest, writable=False) for mount in found]

    def _review(self) -> None:
        """Look for containers to prune, if there can be any."""
        if any(use_folder(self.gateway.settings.paths).glob("*")):
            self._pool.review()
