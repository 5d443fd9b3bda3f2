"""Getting a running container that matches a `ContainerSpec`: by adopting the one that is there, or by making one."""

import contextlib
import logging
import os
import re
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.sandbox import CommandLaunch
from supervisor.base.errors import UserError
from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.sandbox import inventory
from supervisor.features.sandbox.commands import SETUP_ID, ContainerCommand, in_thread, kill_marked
from supervisor.features.sandbox.creation import create_container
from supervisor.features.sandbox.engine import Engine, EngineError
from supervisor.features.sandbox.folders import admit_user, prepare_folders
from supervisor.features.sandbox.spec import ContainerSpec
from supervisor.gateway.control.client import NotRunning, connect

log = logging.getLogger("sandbox")

SETUP_SECONDS = 1800
# How a container's name ends until it is set up, so that a crash never leaves a half-made one in use.
DRAFT_ENDING = re.compile(r"\.new[0-9a-f]{6}$")
_SETUP_OUTPUT_BYTES = 400
_CLEANUP_SECONDS = 10


@contextlib.contextmanager
def _blaming_the_settings() -> Iterator[None]:
    try:
        yield
    except EngineError as error:
        raise UserError(f"the sandbox cannot start; check sandbox.docker in the config. {error}") from None


class Provision(msgspec.Struct):
    """One attempt to get a running container: it adopts one that matches, and otherwise makes or replaces it."""

    engine: Engine
    settings: Settings
    agent: AgentSettings
    session_key: str
    spec: ContainerSpec
    # The other agent, if any, whose config still asks for the container with this fingerprint.
    wanted_by: Callable[[str], str | None]

    async def obtain(self, *, in_use: bool) -> str:
        """Return the container's id. Unless it is `in_use`, what an earlier gateway's commands left in it is killed."""
        name = self.spec.name
        found = await in_thread(self.engine.inspect, name)
        sources = await in_thread(prepare_folders, self.settings, self.spec)
        if not found:
            return await self._create(sources)
        container: str = found["Id"]
        if not self._matches(found["Config"]["Labels"] or {}) or found["State"]["Status"] not in ("running", "exited"):
            log.info("replacing %s, which does not match the config", name)
            await in_thread(self.engine.remove, container)
            return await self._create(sources)
        if not found["State"]["Running"]:
            await in_thread(self._start, container, sources)
        elif not in_use:
            await in_thread(kill_marked, self.engine, container)
        log.info("adopted %s for %s", name, self.session_key)
        return container

    def _matches(self, labels: dict[str, Any]) -> bool:
        """False if it may be replaced. Raises `UserError` if it is somebody else's."""
        name, state = self.spec.name, labels.get(inventory.STATE_LABEL)
        if state != str(self.settings.paths.state):
            if inventory.SANDBOX_LABEL not in labels or (state and self._gateway_runs_on(state)):
                raise UserError(
                    f"the container {name} is not this gateway's; set another sandbox.docker.containerPrefix"
                )
            return False
        if (fingerprint := labels[inventory.FINGERPRINT_LABEL]) == self.spec.fingerprint:
            return True
        if other := self.wanted_by(fingerprint):
            raise UserError(
                f"agent {self.agent.id} needs other mounts than agent {other}, with which it shares {name}; "
                'give both the same workspaceRoot and workspaceAccess "none", or set sandbox.scope to "agent"'
            )
        return False

    def _gateway_runs_on(self, state: str) -> bool:
        try:
            connect(msgspec.structs.replace(self.settings.paths, state=Path(state))).close()
        except NotRunning:
            return False
        except OSError:
            pass  # It is another user's.
        return True

    async def _create(self, sources: dict[str, os.stat_result]) -> str:
        engine, name = self.engine, self.spec.name
        labels = inventory.labels_for(self.settings.paths, self.agent.id, self.session_key, self.spec.fingerprint)
        labels[inventory.SPACE_LABEL] = msgspec.json.encode(self.spec.folders).decode()
        draft = f"{name}.new{secrets.token_hex(3)}"
        with _blaming_the_settings():
            container = await in_thread(create_container, engine, self.spec, draft, labels)
        try:
            with _blaming_the_settings():
                await in_thread(self._start, container, sources)
            await in_thread(self._admit_named_user, container)
            await self._set_up(container)
            await in_thread(engine.rename, container, name)
        except BaseException:
            with trio.move_on_after(_CLEANUP_SECONDS, shield=True), contextlib.suppress(CallFailed):
                await in_thread(engine.remove, container)
            raise
        log.info("started %s from %s for %s", name, self.spec.docker.image, self.session_key)
        return container

    def _start(self, container: str, sources: dict[str, os.stat_result]) -> None:
        """The engine mounts by path and follows links, so see that it mounted what was checked."""
        self.engine.start(container)
        if mounts := [mount for mount in self.spec.view.mounts if mount.host in self.spec.movable]:
            seen = self.engine.output_of(container, ["stat", "-Lc", "%d:%i", *(mount.guest for mount in mounts)])
            if seen.split() != [f"{sources[mount.host].st_dev}:{sources[mount.host].st_ino}" for mount in mounts]:
                self.engine.remove(container)
                paths = ", ".join(mount.host for mount in mounts)
                raise UserError(f"the sandbox does not see {paths} as the gateway does; is Docker on this machine?")

    def _admit_named_user(self, container: str) -> None:
        """Only the image knows the number behind a name."""
        user = (self.spec.docker.user or "").partition(":")[0].strip()
        if user and not user.isdecimal():
            uid = self.engine.output_of(container, ["stat", "-Lc", "%u", "/proc/self"]).strip()
            if uid.isdecimal():
                admit_user(self.spec, int(uid))

    async def _set_up(self, container: str) -> None:
        docker = self.spec.docker
        if not (docker.setup_command or "").strip():
            return
        said = b""

        async def keep(data: bytes) -> None:
            nonlocal said
            said = (said + data)[-_SETUP_OUTPUT_BYTES:]

        ending = f"took more than {SETUP_SECONDS} s"
        with trio.move_on_after(SETUP_SECONDS):
            launch = CommandLaunch(SETUP_ID, docker.setup_command or "", docker.workdir)
            if not (status := await ContainerCommand(self.engine, launch).run(container, keep)):
                return
            ending = f"failed with exit code {status}"
        hint = ' (it has no network unless docker.network is "bridge")' if docker.network == "none" else ""
        if docker.read_only_root and b"Read-only file system" in said:
            hint = " (it cannot change the image unless docker.readOnlyRoot is false)"
        raise UserError(
            f"sandbox.docker.setupCommand {ending}{hint}: {' '.join(said.decode(errors='replace').split())}"
        )
