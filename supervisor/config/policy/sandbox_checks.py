"""Sandbox settings that would break out of the container, or that can have no effect."""

from collections.abc import Iterator

from supervisor.base.errors import UserError
from supervisor.config.policy.binds import checked_bind, parse_bind
from supervisor.config.policy.sandbox import MAX_NAME_CHARS, SandboxSettings, resolve_sandbox, sandbox_key
from supervisor.config.problems import Problem, stop_agent, warning
from supervisor.config.schema.sandbox import SandboxConfig
from supervisor.config.settings import AgentSettings, Settings

_LONGEST_SLUG = 41


def check_sandboxes(settings: Settings) -> Iterator[Problem]:
    yield from _check_section("agents.defaults.sandbox", settings.config.agents.defaults.sandbox)
    first_member: dict[str | None, tuple[str, SandboxSettings]] = {}
    for agent in settings.agents.values():
        yield from _check_section(f"{agent.config_path}.sandbox", agent.config.sandbox)
        sandbox = resolve_sandbox(settings, agent, f"agent:{agent.id}:other")
        yield from _check_unused(agent, sandbox)
        if not sandbox.sandboxed:
            continue
        yield from _check_container(settings, agent, sandbox)
        other_id, other = first_member.setdefault(sandbox.container_name, (agent.id, sandbox))
        if sandbox.scope == "shared" and other.mounts != sandbox.mounts:
            yield warning(
                sandbox_key(agent, "scope", agent.config.sandbox.scope),
                f"agents {other_id} and {agent.id} need different folders in the shared container, so one of them "
                'will be refused; use scope "agent", or workspaceAccess "none" and one workspaceRoot',
            )


def _check_section(path: str, section: SandboxConfig) -> Iterator[Problem]:
    docker = section.docker
    for name, part in (("docker", docker), ("browser", section.browser)):
        network = (part.network or "").strip().lower()
        if network == "host":
            yield Problem(
                f"{path}.{name}.network", 'would give the sandbox the host\'s network; use "bridge" or "none"'
            )
        elif network.startswith("container:") and not docker.dangerously_allow_container_namespace_join:
            yield Problem(f"{path}.{name}.network", "needs docker.dangerouslyAllowContainerNamespaceJoin: true")
        for position, bind in enumerate(part.binds or ()):
            try:
                parse_bind(bind)
            except UserError as error:
                yield Problem(f"{path}.{name}.binds.{position}", str(error))
    for key, profile in (("seccompProfile", docker.seccomp_profile), ("apparmorProfile", docker.apparmor_profile)):
        if (profile or "").strip().lower() == "unconfined":
            yield Problem(f"{path}.docker.{key}", "would turn that protection off; name a profile, or remove the key")
    if docker.workdir is not None and not docker.workdir.startswith("/"):
        yield Problem(f"{path}.docker.workdir", "must be an absolute path, such as /workspace")


def _check_unused(agent: AgentSettings, sandbox: SandboxSettings) -> Iterator[Problem]:
    own, unset = agent.config.sandbox, SandboxConfig()
    for key in ("docker", "browser", "prune"):
        if getattr(own, key) == getattr(unset, key):
            continue
        path = f"{agent.config_path}.sandbox.{key}"
        if sandbox.scope == "shared":
            yield warning(path, f'is ignored under scope "shared", which uses agents.defaults.sandbox.{key}')
        elif sandbox.mode == "off":
            yield warning(path, f'has no effect while the sandbox mode of agent {agent.id} is "off"')


def _check_container(settings: Settings, agent: AgentSettings, sandbox: SandboxSettings) -> Iterator[Problem]:
    own, shared = agent.config.sandbox, settings.config.agents.defaults.sandbox
    if (backend := own.backend or shared.backend or "docker").strip().lower() != "docker":
        reason = f'the sandbox backend "{backend}" is not supported; use "docker"'
        yield stop_agent(agent.id, sandbox_key(agent, "backend", own.backend), reason)
    if sandbox.scope != "shared" and len(sandbox.docker.container_prefix) > MAX_NAME_CHARS - _LONGEST_SLUG:
        yield warning(
            sandbox_key(agent, "docker.containerPrefix", own.docker.container_prefix),
            f"is over {MAX_NAME_CHARS - _LONGEST_SLUG} characters, so two sandboxes may get one name; shorten it",
        )
    for bind in sandbox.docker.binds or ():
        try:
            checked_bind(settings, agent, sandbox, bind)
        except UserError as error:
            key = sandbox_key(agent, "docker.binds", bind if bind in (own.docker.binds or ()) else None)
            yield warning(key, f"sandboxed runs will fail: {error}")
