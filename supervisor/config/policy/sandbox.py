"""Whether a session runs in a container, and which container with which folders."""

import re
from pathlib import Path
from typing import Any

import msgspec

from agentproc.protocol.tools import Mount
from supervisor.config.policy.overlay import overlay
from supervisor.config.routing.keys import is_main_key
from supervisor.config.schema.agents import AgentConfig
from supervisor.config.schema.root import Config
from supervisor.config.schema.sandbox import (
    DockerConfig,
    PruneConfig,
    SandboxBrowserConfig,
    SandboxMode,
    SandboxScope,
    WorkspaceAccess,
)
from supervisor.config.settings import AgentSettings, Settings

AGENT_MOUNT = "/agent"
SHARED_MOUNT = "/shared"
MAX_NAME_CHARS = 63
_SHARED = "shared"
_DEFAULT_ENV = {"LANG": "C.UTF-8"}


class DockerSettings(DockerConfig, frozen=True):
    image: str = "openclaw-sandbox:bookworm-slim"
    container_prefix: str = "openclaw-sbx-"
    workdir: str = "/workspace"
    read_only_root: bool = True
    tmpfs: tuple[str, ...] = ("/tmp", "/var/tmp", "/run")
    network: str = "none"
    cap_drop: tuple[str, ...] = ("ALL",)
    env: dict[str, str] = msgspec.field(default_factory=dict)
    setup_command: str | None = None


class BrowserSettings(SandboxBrowserConfig, frozen=True):
    enabled: bool = False
    image: str = "openclaw-sandbox-browser:bookworm-slim"
    container_prefix: str = "openclaw-sbx-browser-"
    network: str = "openclaw-sandbox-browser"
    cdp_port: int = 9222
    vnc_port: int = 5900
    no_vnc_port: int = 6080
    headless: bool = False
    enable_no_vnc: bool = True
    allow_host_control: bool = False
    auto_start: bool = True
    auto_start_timeout_ms: int = 12_000


class PruneSettings(PruneConfig, frozen=True):
    idle_hours: int = 24  # 0 is never
    max_age_days: int = 7


class SandboxRules(msgspec.Struct, frozen=True):
    mode: SandboxMode
    scope: SandboxScope
    workspace_access: WorkspaceAccess


class SpaceFolders(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a container has of a run's space. The default is a container that the config alone describes."""

    holder: str | None = None  # the person or group, if it is theirs alone
    root: str | None = None  # what it works in, in place of a folder under `workspaceRoot`
    is_writable: bool = True
    shared: str | None = None
    writable: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()


class SandboxSettings(msgspec.Struct, frozen=True, rename="camel"):
    sandboxed: bool
    mode: SandboxMode
    scope: SandboxScope
    workspace_access: WorkspaceAccess
    workspace_root: str
    docker: DockerSettings
    prune: PruneSettings
    browser: BrowserSettings
    # These two are set when sandboxed. The first mount is the working directory; `docker.binds` are not among them.
    container_name: str | None = None
    mounts: tuple[Mount, ...] = ()
    folders: SpaceFolders | None = None

    def report(self) -> dict[str, Any]:
        """Under the config's key names, without what is unset, and with the mounts as `docker create -v` takes them."""
        mounts = [f"{mount.host}:{mount.guest}:{'z' if mount.writable else 'ro,z'}" for mount in self.mounts]
        fields = _set_fields(self, but=("mounts", "folders"))
        return fields | {"mounts": mounts} if mounts else fields


def _set_fields(section: msgspec.Struct, but: tuple[str, ...] = ()) -> dict[str, Any]:
    values = {field.encode_name: getattr(section, field.name) for field in msgspec.structs.fields(section)}
    return {
        key: _set_fields(value) if isinstance(value, msgspec.Struct) else value
        for key, value in values.items()
        if value is not None and key not in but
    }


def sandbox_rules(config: Config, agent: AgentConfig) -> SandboxRules:
    own, shared = agent.sandbox, config.agents.defaults.sandbox
    return SandboxRules(
        own.mode or shared.mode or "off",
        own.scope or shared.scope or "agent",
        own.workspace_access or shared.workspace_access or "none",
    )


def is_scope_set(config: Config, agent: AgentConfig) -> bool:
    return bool(agent.sandbox.scope or config.agents.defaults.sandbox.scope)


def is_sandboxed(settings: Settings, agent: AgentSettings, session_key: str) -> bool:
    mode = sandbox_rules(settings.config, agent.config).mode
    return mode == "all" or (mode == "non-main" and not is_main_key(settings.config, agent.id, session_key))


def sandbox_key(agent: AgentSettings, key: str, own_value: object) -> str:
    """The config key in force: the agent's own where it has a value there."""
    return f"{'agents.defaults' if own_value is None else agent.config_path}.sandbox.{key}"


def resolve_sandbox(
    settings: Settings, agent: AgentSettings, session_key: str, folders: SpaceFolders | None = None
) -> SandboxSettings:
    rules = sandbox_rules(settings.config, agent.config)
    layers = [settings.config.agents.defaults.sandbox, *([] if rules.scope == _SHARED else [agent.config.sandbox])]
    browser_binds = tuple(bind for layer in layers for bind in layer.browser.binds or ())
    sandbox = SandboxSettings(
        sandboxed=is_sandboxed(settings, agent, session_key),
        mode=rules.mode,
        scope=rules.scope,
        workspace_access=rules.workspace_access,
        workspace_root=str(workspace_root(settings, agent)),
        docker=_docker([layer.docker for layer in layers]),
        prune=overlay(PruneSettings(), *(layer.prune for layer in layers)),
        browser=overlay(
            BrowserSettings(), *(layer.browser for layer in layers), SandboxBrowserConfig(binds=browser_binds or None)
        ),
    )
    if not sandbox.sandboxed:
        return sandbox
    if agent.id != settings.default_agent and not session_key.startswith("agent:"):
        session_key = f"agent:{agent.id}:{session_key}"  # Each agent has its own `global`, and they must not meet.
    slug = scope_slug(rules.scope, agent.id, session_key)
    folders = folders or SpaceFolders()
    mounts = _mounts(sandbox, agent, folders.root or f"{sandbox.workspace_root}/{slug}")
    if not folders.is_writable:
        mounts = tuple(msgspec.structs.replace(mount, writable=False) for mount in mounts)
    if folders.holder:
        slug = _slug(f"{agent.id}:{folders.holder}")
    name = f"{sandbox.docker.container_prefix}{slug}"[:MAX_NAME_CHARS]
    return msgspec.structs.replace(sandbox, container_name=name, mounts=mounts, folders=folders)


def own_folder(settings: Settings, agent: AgentSettings) -> Path | None:
    """The one host folder that holds all that an agent's sandboxes keep, unless they work in its workspace.

    Under `session` scope each session's folder is made in this one, and its mount's path is a link to it: an agent
    is granted its folders before it starts, and the root also holds those of the others.
    """
    rules = sandbox_rules(settings.config, agent.config)
    if rules.mode == "off" or rules.workspace_access == "rw":
        return None
    root = workspace_root(settings, agent)
    return root / ".sessions" / agent.id if rules.scope == "session" else root / scope_slug(rules.scope, agent.id, "")


def workspace_root(settings: Settings, agent: AgentSettings) -> Path:
    typed = agent.config.sandbox.workspace_root or settings.config.agents.defaults.sandbox.workspace_root
    return settings.paths.expand(typed) if typed else settings.paths.state / "sandboxes"


def _docker(layers: list[DockerConfig]) -> DockerSettings:
    """`env` and `ulimits` merge and `binds` add up; any other key of the agent's replaces the default."""
    merged = overlay(DockerConfig(), *layers)
    env = _DEFAULT_ENV if layers[0].env is None else {}
    command = merged.setup_command
    combined = DockerConfig(
        env=env | {name: value for layer in layers for name, value in (layer.env or {}).items()},
        ulimits={name: value for layer in layers for name, value in (layer.ulimits or {}).items()} or None,
        binds=tuple(bind for layer in layers for bind in layer.binds or ()) or None,
        setup_command="\n".join(command) if isinstance(command, tuple) else command,
    )
    return overlay(DockerSettings(), merged, combined)


def scope_slug(scope: SandboxScope, agent_id: str, session_key: str) -> str:
    if scope == _SHARED:
        return _SHARED
    return _slug(session_key.strip() if scope == "session" else f"agent:{agent_id}")


def _slug(key: str) -> str:
    import hashlib  # It loads OpenSSL, which takes 4 ms.

    readable = re.sub(r"[^a-z0-9._-]+", "-", key.lower()).strip("-")[:32]
    return f"{readable}-{hashlib.sha256(key.encode()).hexdigest()[:8]}"


def _mounts(sandbox: SandboxSettings, agent: AgentSettings, own: str) -> tuple[Mount, ...]:
    workspace, workdir = agent.spec.workspace.path, sandbox.docker.workdir
    if sandbox.workspace_access == "rw":
        return (Mount(workspace, workdir, writable=True),)
    if sandbox.workspace_access == "ro":
        return (Mount(own, workdir, writable=False), Mount(workspace, AGENT_MOUNT, writable=False))
    return (Mount(own, workdir, writable=True),)
