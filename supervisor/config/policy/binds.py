"""Host folders that no container may be given."""

import contextlib
import os
import posixpath
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from agentproc.protocol.tools import Mount
from supervisor.base.errors import UserError
from supervisor.config.policy.sandbox import AGENT_MOUNT, SHARED_MOUNT, SandboxSettings, SpaceFolders
from supervisor.config.settings import AgentSettings, Settings

_SYSTEM = ("/etc", "/proc", "/sys", "/dev", "/root", "/boot", "/run", "/var/run", "/var/lib/docker")
_PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/var/spool/cron", sys.prefix, str(Path(__file__).parents[2]))
_CREDENTIALS = (".aws", ".cargo", ".config", ".docker", ".gnupg", ".netrc", ".npm", ".ssh")
_OPTIONS = {"ro", "rw", "z", "Z", "cached", "delegated", "consistent", "private", "rprivate"}


def parse_bind(bind: str) -> Mount:
    """Read `/host:/guest[:options]`, or raise `UserError`."""
    host, guest, options = (part.strip() for part in [*bind.split(":", 2), "", ""][:3])
    flags = {flag.strip() for flag in options.split(",")} - {""}
    if not (host.startswith("/") and guest.startswith("/")) or "\0" in bind:
        raise UserError(f"the bind {bind!r} must be two absolute paths, as in /srv/photos:/photos:ro")
    if not flags <= _OPTIONS:
        raise UserError(f"the bind {bind!r} has the unknown option {min(flags - _OPTIONS)!r}; use ro or rw")
    return Mount(host, "/" + posixpath.normpath(guest).lstrip("/"), writable="ro" not in flags)


def checked_binds(settings: Settings, agent: AgentSettings, sandbox: SandboxSettings) -> tuple[Mount, ...]:
    """`docker.binds` with their links resolved. Raises `UserError` if one of them, or a workspace mount, is unsafe.

    Links can change, so call this again before each start of a container, and mount what it returns.
    """
    for mount in sandbox.mounts:
        for what, path in _private(settings):
            if _real(path).is_relative_to(_real(mount.host)):
                raise UserError(f"a sandbox cannot mount {mount.host}, which holds {what}; choose a folder of its own")
    return tuple(checked_bind(settings, agent, sandbox, bind) for bind in sandbox.docker.binds or ())


def space_mounts(settings: Settings, agent: AgentSettings, sandbox: SandboxSettings) -> Iterator[Mount]:
    """The shared folder, and at their own paths those of the space's named folders that a bind could name too."""
    folders = sandbox.folders or SpaceFolders()
    if folders.shared:
        yield Mount(folders.shared, SHARED_MOUNT, writable=True)
    for folder in filter(os.path.exists, (*folders.readable, *folders.writable)):
        with contextlib.suppress(UserError):
            checked_bind(settings, agent, sandbox, f"{folder}:{folder}:{'rw' if folder in folders.writable else 'ro'}")
            yield Mount(folder, folder, writable=folder in folders.writable)


def checked_bind(settings: Settings, agent: AgentSettings, sandbox: SandboxSettings, bind: str) -> Mount:
    mount = parse_bind(bind)
    mount = Mount(str(_real(mount.host)), mount.guest, mount.writable)
    if reason := _target_fault(sandbox, mount) or _source_fault(settings, agent, sandbox, mount):
        raise UserError(f"the sandbox bind {bind!r} is refused: {reason}")
    return mount


def _target_fault(sandbox: SandboxSettings, mount: Mount) -> str | None:
    if mount.guest == "/":
        return "it would cover the whole container; mount it in a folder there"
    if not sandbox.docker.dangerously_allow_reserved_container_targets:
        for reserved in ("/workspace", AGENT_MOUNT, sandbox.docker.workdir):
            if PurePosixPath(mount.guest).is_relative_to(reserved):
                return f"it would cover part of {reserved}; mount it elsewhere in the container"
    return None


def _source_fault(settings: Settings, agent: AgentSettings, sandbox: SandboxSettings, mount: Mount) -> str | None:
    source = Path(mount.host)
    own = [_real(path) for path in (agent.spec.workspace.path, *(each.host for each in sandbox.mounts))]
    for what, path in _forbidden(settings, agent, writable=mount.writable):
        forbidden = _real(path)
        # An agent's own folders usually lie inside our state, and that may lie inside /root.
        excused = any(source.is_relative_to(folder) and forbidden in folder.parents for folder in own)
        if forbidden.is_relative_to(source) or (source.is_relative_to(forbidden) and not excused):
            return f"it exposes {what} ({forbidden}); bind a folder that holds only what the agent needs"
    if source.is_socket():
        return "it is a socket, which would let the container command a service of the host"
    if sandbox.docker.dangerously_allow_external_bind_sources is False and not _inside(source, own):
        return "it lies outside the agent's workspace, and dangerouslyAllowExternalBindSources is false"
    return None


def _forbidden(settings: Settings, agent: AgentSettings, *, writable: bool) -> Iterator[tuple[str, Path | str]]:
    yield from _private(settings)
    yield from (("a system folder", path) for path in _SYSTEM)
    yield from (("credentials", settings.paths.home / name) for name in _CREDENTIALS)
    for other in settings.agents.values():
        if other.spec.workspace.path != agent.spec.workspace.path:
            yield f"the workspace of agent {other.id}", other.spec.workspace.path
    if writable:
        yield from (("programs that run outside the sandbox", path) for path in _PROGRAMS)


def _private(settings: Settings) -> Iterator[tuple[str, Path | str]]:
    yield "the gateway's state", settings.paths.state
    yield from (("the config or a secret", path) for path in (str(settings.paths.config), *settings.files))
    yield "the Docker socket", "/var/run/docker.sock"
    if (engine := os.environ.get("DOCKER_HOST", "")).startswith("unix://"):
        yield "the Docker socket", engine.removeprefix("unix://")


def _inside(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))
