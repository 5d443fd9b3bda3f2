"""What a session's container must be, under the config as it stands. This reads links, and changes nothing."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

import msgspec

from agentproc.protocol.tools import Mount, SandboxView
from supervisor.base.errors import UserError
from supervisor.config.policy.binds import checked_binds, parse_bind, space_mounts
from supervisor.config.policy.sandbox import DockerSettings, SandboxSettings, SpaceFolders, own_folder
from supervisor.config.settings import AgentSettings, Settings

# Raise it when containers are made differently, so that older ones are replaced.
_FORMAT = 1


class ContainerSpec(msgspec.Struct, frozen=True):
    name: str
    docker: DockerSettings
    view: SandboxView
    own_folder: bool  # it works in a folder of its own, not in the agent's workspace
    alias: str | None  # where OpenClaw keeps that folder, if we keep it elsewhere
    # Host paths that an agent or a container could swap for a link while the engine is mounting them.
    movable: frozenset[str]
    folders: SpaceFolders

    @property
    def fingerprint(self) -> str:
        facts = _FORMAT, self.docker, self.view.mounts
        return hashlib.sha256(msgspec.json.encode(facts, order="sorted")).hexdigest()[:32]


def container_spec(
    settings: Settings, agent: AgentSettings, sandbox: SandboxSettings, extra: Sequence[Mount] = ()
) -> ContainerSpec:
    """Raises `UserError` for a mount that is unsafe."""
    assert sandbox.container_name
    binds = checked_binds(settings, agent, sandbox)
    opened = (*space_mounts(settings, agent, sandbox), *map(parse_bind, sandbox.docker.binds or ()))
    typed = [*sandbox.mounts, *opened, *extra]
    own, alias = own_folder(settings, agent), None
    if own and sandbox.scope == "session":
        alias = typed[0].host
        typed[0] = msgspec.structs.replace(typed[0], host=str(own / os.path.basename(alias)))
    exposed = _exposed_folders(settings, binds)
    mounts = [Mount(_resolve(mount.host, exposed), mount.guest, mount.writable) for mount in typed]
    mounts += [cover for mount in mounts for cover in _covers(settings, agent, mount)]
    if awkward := next((path for mount in mounts for path in (mount.host, mount.guest) if ":" in path), None):
        raise UserError(f"Docker cannot mount {awkward}, since it holds a colon; rename it")
    mounts = list({mount.guest: mount for mount in mounts}.values())
    return ContainerSpec(
        name=sandbox.container_name,
        docker=sandbox.docker,
        view=SandboxView(sandbox.docker.workdir, mounts[0].host, tuple(mounts), sandbox.docker.env.get("HOME")),
        own_folder=own is not None,
        alias=alias,
        movable=frozenset(mount.host for mount in mounts if not exposed.isdisjoint(_above(mount.host))),
        folders=sandbox.folders or SpaceFolders(),
    )


def empty_folder(settings: Settings) -> str:
    return os.path.realpath(settings.paths.own / "sandbox" / "empty")


def _exposed_folders(settings: Settings, binds: Sequence[Mount]) -> set[str]:
    """Where an agent or a container may have left links."""
    folders = {mount.host for mount in binds if mount.writable}
    for agent in settings.agents.values():
        folders.update((agent.spec.workspace.path, str(own_folder(settings, agent) or agent.spec.workspace.path)))
        folders.update(agent.spec.confinement.writable if agent.spec.confinement else ())
    return set(map(os.path.realpath, folders))


def _resolve(path: str, exposed: set[str]) -> str:
    """Follow the links that only the owner can have made."""
    real = "/"
    for name in PurePosixPath(path).parts[1:]:
        step = os.path.normpath(os.path.join(real, name))
        if os.path.islink(step) and not exposed.isdisjoint(_above(step)):
            raise UserError(f"a sandbox cannot mount {path}: {step} is a link that an agent could have made; remove it")
        real = os.path.realpath(step)
    return real


def _covers(settings: Settings, agent: AgentSettings, mount: Mount) -> Iterator[Mount]:
    """An empty folder over each other agent's folder that lies inside `mount`."""
    hidden = [other.spec.workspace.path for other in settings.agents.values() if other.id != agent.id]
    hidden += agent.spec.confinement.hidden if agent.spec.confinement else ()
    inside = {path for path in map(os.path.realpath, hidden) if mount.host in _above(path) and not os.path.isfile(path)}
    inside -= {os.path.realpath(agent.spec.workspace.path)}
    for path in sorted(inside):
        if inside.isdisjoint(_above(path)):
            relative = PurePosixPath(path).relative_to(mount.host)
            # Mounting the folders in between keeps a command from renaming them, and the cover with them.
            for between in reversed(relative.parents[:-1]):
                yield Mount(f"{mount.host}/{between}", f"{mount.guest}/{between}", mount.writable)
            yield Mount(empty_folder(settings), f"{mount.guest}/{relative}", writable=False)


def _above(path: str) -> list[str]:
    return list(map(str, PurePosixPath(path).parents))
