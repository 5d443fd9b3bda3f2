"""Tool settings that contradict each other, or that do not do what they seem to."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from supervisor.config.models.catalog import PROVIDERS
from supervisor.config.policy import catalog
from supervisor.config.policy.overlay import overlay
from supervisor.config.policy.sandbox import sandbox_rules
from supervisor.config.problems import Problem, suggestion, warning
from supervisor.config.routing.ids import CHANNELS
from supervisor.config.routing.keys import main_key
from supervisor.config.schema.tools import AgentToolsConfig, ToolLists
from supervisor.config.settings import AgentSettings, Settings

if TYPE_CHECKING:
    from supervisor.config.policy.tools import ToolDecision

_TOOLS = tuple(sorted(catalog.BUILT_IN))
_KNOWN_NAMES = frozenset({*_TOOLS, *catalog.GROUPS, catalog.PLUGINS_GROUP, *CHANNELS})
_UNSET = AgentToolsConfig()


def check_tools(settings: Settings) -> Iterator[Problem]:
    tools = settings.config.tools
    yield from _check_section(settings, "tools", tools)
    yield from _check_lists("tools.subagents.tools", tools.subagents.tools)
    for agent in settings.agents.values():
        yield from _check_section(settings, f"{agent.config_path}.tools", agent.config.tools)
        if (tools, agent.config.tools) != (type(tools)(), _UNSET):
            yield from _check_agent(settings, agent)


def _check_section(settings: Settings, path: str, tools: AgentToolsConfig) -> Iterator[Problem]:
    yield from _check_lists(path, tools)
    yield from _check_lists(f"{path}.sandbox.tools", tools.sandbox.tools)
    by_name: dict[str, ToolLists] = {
        **{f"byProvider.{name}": lists for name, lists in tools.by_provider.items()},
        **{f"toolsBySender.{name}": lists for name, lists in tools.tools_by_sender.items()},
    }
    for name, lists in by_name.items():
        yield from _check_lists(f"{path}.{name}", lists)
    for name in tools.by_provider:
        if (provider := name.partition("/")[0].strip().lower()) not in (known := {*PROVIDERS, *settings.providers}):
            yield warning(f"{path}.byProvider.{name}", f"names no provider{suggestion(provider, known)}")
    if tools.exec.mode and (tools.exec.security or tools.exec.ask):
        yield Problem(f"{path}.exec.mode", "stands for both `security` and `ask`; set either it or them")
    if tools.exec.host == "node":
        yield warning(f"{path}.exec.host", 'nodes are not supported, so every command is refused; use "auto"')


def _check_lists(path: str, lists: ToolLists) -> Iterator[Problem]:
    if lists.allow and lists.also_allow:
        yield Problem(path, "has both `allow` and `alsoAllow`; move the second into the first, or use a profile")
    if lists.allow == () and not path.endswith("sandbox.tools"):
        yield warning(f"{path}.allow", 'is empty, so it restricts nothing; deny: ["*"] removes every tool')
    for key, entries in (("allow", lists.allow), ("alsoAllow", lists.also_allow), ("deny", lists.deny)):
        for name in catalog.tool_names(entries):
            if name not in _KNOWN_NAMES and "*" not in name and "__" not in name:
                yield warning(f"{path}.{key}", f'"{name}" is no built-in tool or group{suggestion(name, _KNOWN_NAMES)}')


def _check_agent(settings: Settings, agent: AgentSettings) -> Iterator[Problem]:
    """Judged in the agent's least restricted session, on its first model."""
    from supervisor.config.policy.tools import decide_tools

    model_ref = agent.models[0].ref if agent.models else ""
    path, own = f"{agent.config_path}.tools", agent.config.tools
    # MCP tools are known only once their servers run, so those that a list asks for are taken to exist.
    asked = catalog.tool_names((*(settings.config.tools.allow or ()), *(own.allow or ())))
    mcp = [name for name in asked if "__" in name]
    if "bundle-mcp" in asked:
        mcp.append("a__b")  # stands for any tool of any server
    decision = decide_tools(settings, agent, main_key(settings.config, agent.id), model_ref, (*_TOOLS, *mcp))
    if decision.abort:
        yield warning(path if own != _UNSET else "tools", f"runs of agent {agent.id} will fail: {decision.abort}")
        return
    for name in catalog.tool_names((*(own.allow or ()), *(own.also_allow or ()))):
        if (removal := decision.removed.get(name)) and not removal.key.startswith(f"{path}.byProvider"):
            key = f"{path}.{'allow' if own.allow else 'alsoAllow'}"
            yield warning(key, f'"{name}" has no effect: the {removal.filter} filter removes it ({removal.key})')
    yield from _check_writers(agent, decision)
    yield from _check_exec(settings, agent, decision)
    if own.sandbox != _UNSET.sandbox and sandbox_rules(settings.config, agent.config).mode == "off":
        yield warning(f"{path}.sandbox", f'has no effect while the sandbox mode of agent {agent.id} is "off"')
    yield from _check_elevated(settings, agent)


def _check_writers(agent: AgentSettings, decision: "ToolDecision") -> Iterator[Problem]:
    removal = decision.removed.get("write")
    writers = [tool for tool in ("exec", "apply_patch", "edit") if tool in decision.allowed]
    if removal and removal.key.endswith(".deny") and writers:
        message = f"denies write, but agent {agent.id} can still change files with {' and '.join(writers)}"
        yield warning(removal.key, f"{message}; deny {'those' if writers[1:] else 'that'} too for a read-only agent")


def _check_exec(settings: Settings, agent: AgentSettings, decision: "ToolDecision") -> Iterator[Problem]:
    own, shared = agent.config.tools.exec, settings.config.tools.exec
    path = f"{agent.config_path}.tools.exec" if own != _UNSET.exec else "tools.exec"
    if (rules := overlay(shared, own)) == _UNSET.exec:
        return
    if removal := decision.removed.get("exec"):
        # Global settings may well be meant for the other agents.
        if own != _UNSET.exec or removal.key.startswith("tools.") or len(settings.agents) == 1:
            cause = f"the {removal.filter} filter removes exec ({removal.key})"
            remedy = '; add alsoAllow: ["exec", "process"] to have it' if removal.key.endswith("profile") else ""
            yield warning(path, f"has no effect for agent {agent.id}: {cause}{remedy}")
    elif rules.host == "sandbox" and sandbox_rules(settings.config, agent.config).mode == "off":
        yield warning(f"{path}.host", f"agent {agent.id} has no sandbox, so each of its commands is refused")
    elif rules.host == "gateway" and sandbox_rules(settings.config, agent.config).mode != "off":
        yield warning(f"{path}.host", f'"gateway" runs the commands of agent {agent.id} outside its sandbox')
    elif rules.ask == "on-miss" and rules.security in (None, "full") and not rules.mode:
        yield warning(f"{path}.ask", 'never asks unless `security` is "allowlist", here or in exec-approvals.json')


def _check_elevated(settings: Settings, agent: AgentSettings) -> Iterator[Problem]:
    own, shared = agent.config.tools.elevated, settings.config.tools.elevated
    path = f"{agent.config_path}.tools.elevated"
    if (own.enabled or own.allow_from) and shared.enabled is False:
        yield warning(path, "has no effect: it can only narrow tools.elevated, which is off")
    for channel in own.allow_from or {}:
        if not (shared.allow_from or {}).get(channel):
            message = f"has no effect: it can only narrow tools.elevated.allowFrom.{channel}, which names nobody"
            yield warning(f"{path}.allowFrom.{channel}", message)
