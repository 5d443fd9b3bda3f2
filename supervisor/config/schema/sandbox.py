"""`agents.defaults.sandbox`, and an agent's own `sandbox`."""

from typing import Literal

from supervisor.config.schema.base import Count, GuardedSection, Positive, PositiveNumber

SandboxMode = Literal["off", "non-main", "all"]
SandboxScope = Literal["session", "agent", "shared"]
WorkspaceAccess = Literal["none", "ro", "rw"]


class Ulimit(GuardedSection, frozen=True):
    soft: Count | None = None
    hard: Count | None = None


class DockerConfig(GuardedSection, frozen=True):
    image: str | None = None
    container_prefix: str | None = None
    workdir: str | None = None
    read_only_root: bool | None = None
    tmpfs: tuple[str, ...] | None = None
    network: str | None = None
    user: str | None = None
    cap_drop: tuple[str, ...] | None = None
    env: dict[str, str] | None = None
    setup_command: str | tuple[str, ...] | None = None
    pids_limit: Positive | None = None
    memory: str | int | None = None
    memory_swap: str | int | None = None
    cpus: PositiveNumber | None = None
    gpus: str | None = None
    ulimits: dict[str, str | int | Ulimit] | None = None
    seccomp_profile: str | None = None
    apparmor_profile: str | None = None
    dns: tuple[str, ...] | None = None
    extra_hosts: tuple[str, ...] | None = None
    binds: tuple[str, ...] | None = None
    dangerously_allow_reserved_container_targets: bool | None = None
    dangerously_allow_external_bind_sources: bool | None = None
    dangerously_allow_container_namespace_join: bool | None = None


class SandboxBrowserConfig(GuardedSection, frozen=True):
    enabled: bool | None = None
    image: str | None = None
    container_prefix: str | None = None
    network: str | None = None
    cdp_port: Positive | None = None
    cdp_source_range: str | None = None
    vnc_port: Positive | None = None
    no_vnc_port: Positive | None = None
    headless: bool | None = None
    enable_no_vnc: bool | None = None
    allow_host_control: bool | None = None
    auto_start: bool | None = None
    auto_start_timeout_ms: Positive | None = None
    binds: tuple[str, ...] | None = None


class PruneConfig(GuardedSection, frozen=True):
    idle_hours: Count | None = None
    max_age_days: Count | None = None


class SandboxConfig(GuardedSection, frozen=True):
    IGNORED = "ssh"

    mode: SandboxMode | None = None
    scope: SandboxScope | None = None
    backend: str | None = None
    workspace_access: WorkspaceAccess | None = None
    workspace_root: str | None = None
    session_tools_visibility: Literal["spawned", "all"] | None = None
    docker: DockerConfig = DockerConfig()
    browser: SandboxBrowserConfig = SandboxBrowserConfig()
    prune: PruneConfig = PruneConfig()
