"""The config's tool lists, as the filters that they make for one run."""

from collections.abc import Iterator, Mapping

import msgspec

from supervisor.config.policy import catalog
from supervisor.config.policy.catalog import covers, tool_names
from supervisor.config.policy.messaging import message_rules
from supervisor.config.policy.overlay import overlay
from supervisor.config.routing.ids import CHANNELS
from supervisor.config.schema.root import Config
from supervisor.config.schema.tools import ProfiledToolLists, ToolLists
from supervisor.config.settings import AgentSettings


class Filter(msgspec.Struct, frozen=True):
    """One step of the policy. An empty `allow` lets everything through, and `deny` wins."""

    name: str
    allow: tuple[str, ...] = ()
    allow_key: str = ""
    deny: tuple[str, ...] = ()
    deny_key: str = ""
    # Whether the run fails, instead of going on as plain chat, when no tool is left at the end.
    expects_tools: bool = False
    # Channel tools that the config asks for by name, so that the run fails without their channel.
    channels: tuple[str, ...] = ()
    exempt: tuple[str, ...] = ()  # from `deny`

    def removes(self, tool: str) -> str | None:
        """The config key that takes this tool away, if any does."""
        if covers(self.deny, tool) and not covers(self.exempt, tool):
            return self.deny_key
        if not self.allow or covers(self.allow, tool) or (tool == "apply_patch" and covers(self.allow, "write")):
            return None
        return self.allow_key


class Scope(msgspec.Struct, frozen=True):
    """Tool lists and where in the config they stand."""

    key: str
    lists: ProfiledToolLists


def list_filter(name: str, key: str, lists: ToolLists) -> Filter:
    allow = tool_names(lists.allow)
    return Filter(name, allow, f"{key}.allow", tool_names(lists.deny), f"{key}.deny", bool(allow or lists.also_allow))


def configured_filters(config: Config, agent: AgentSettings, model_ref: str) -> Iterator[Filter]:
    """The two profiles, then the global, provider, agent and agent's provider lists."""
    everyone, own = Scope("tools", config.tools), Scope(f"{agent.config_path}.tools", agent.config.tools)
    provider = _for_model(everyone.key, config.tools.by_provider, model_ref)
    own_provider = _for_model(own.key, agent.config.tools.by_provider, model_ref)
    added = {**_channel_additions(own, everyone), **_channel_additions(own_provider, provider)}
    yield from _profile_filter("profile", (own, everyone), added)
    yield from _profile_filter("provider profile", (own_provider, provider), added)
    for name, scope in {"global": everyone, "provider": provider, "agent": own, "agent provider": own_provider}.items():
        step = list_filter(name, scope.key, scope.lists)
        yield msgspec.structs.replace(step, allow=(), channels=step.allow) if scope.key in added else step


def _for_model(key: str, by_provider: Mapping[str, ProfiledToolLists], model_ref: str) -> Scope:
    for wanted in (model_ref.lower(), model_ref.lower().partition("/")[0]):
        for name, lists in by_provider.items():
            if name.strip().lower().removesuffix("/") == wanted:
                return Scope(f"{key}.byProvider.{name}", lists)
    return Scope("", ProfiledToolLists())


def _channel_additions(*scopes: Scope) -> dict[str, tuple[str, ...]]:
    """Beside the messaging profile, an `allow` of only channel tools adds them: it could otherwise leave nothing."""
    if next((scope.lists.profile for scope in scopes if scope.lists.profile), None) != "messaging":
        return {}
    return {
        scope.key: allow for scope in scopes if (allow := tool_names(scope.lists.allow)) and CHANNELS.issuperset(allow)
    }


def _profile_filter(name: str, scopes: tuple[Scope, Scope], added: Mapping[str, tuple[str, ...]]) -> Iterator[Filter]:
    also = tool_names(next((scope.lists.also_allow for scope in scopes if scope.lists.also_allow is not None), ()))
    also += tuple(tool for scope in scopes for tool in added.get(scope.key, ()))
    for scope in scopes:
        if scope.lists.profile:
            yield Filter(name, catalog.PROFILES[scope.lists.profile] + also, f"{scope.key}.profile")
            return


def sandbox_filter(config: Config, agent: AgentSettings) -> Filter:
    def chosen(field: str) -> tuple[tuple[str, ...] | None, str]:
        own = getattr(agent.config.tools.sandbox.tools, field)
        if own is not None:
            return tool_names(own), f"{agent.config_path}.tools.sandbox.tools.{field}"
        shared = getattr(config.tools.sandbox.tools, field)
        return None if shared is None else tool_names(shared), f"tools.sandbox.tools.{field}"

    (allow, allow_key), (deny, deny_key) = chosen("allow"), chosen("deny")
    also = chosen("also_allow")[0] or ()
    if deny is None:
        deny = tuple(tool for tool in catalog.SANDBOX_DENY if not covers((allow or ()) + also, tool))
    if allow is None:
        allow = catalog.SANDBOX_ALLOW
        if "message" in tool_names(agent.config.tools.allow) and message_rules(config, agent).current_chat_only:
            allow += ("message",)
    if allow:
        allow += (*also, "image")
    return Filter("sandbox", allow, allow_key, deny, deny_key, expects_tools=bool(allow))


def subagent_filter(config: Config, depth: int) -> Filter:
    lists = config.tools.subagents.tools
    named = tool_names(lists.allow) + tool_names(lists.also_allow)
    deepest = depth >= (config.agents.defaults.subagents.max_spawn_depth or 1)
    built_in = catalog.SUBAGENT_DENY + (catalog.DEEPEST_SUBAGENT_DENY if deepest else ())
    deny = tuple(tool for tool in built_in if tool not in named) + tool_names(lists.deny)
    allow = () if lists.allow is None else named
    return Filter("subagent", allow, "tools.subagents.tools.allow", deny, "tools.subagents.tools.deny", bool(allow))


def apply_patch_filter(config: Config, agent: AgentSettings, model_ref: str) -> Iterator[Filter]:
    own, shared = agent.config.tools.exec.apply_patch, config.tools.exec.apply_patch
    rules = overlay(shared, own)
    models = {model.strip().lower() for model in rules.allow_models or ()}
    if rules.enabled is False:
        field, is_own = "enabled", own.enabled is not None
    elif models and models.isdisjoint((model_ref.lower(), model_ref.lower().partition("/")[2])):
        field, is_own = "allowModels", own.allow_models is not None
    else:
        return
    key = f"{agent.config_path + '.' if is_own else ''}tools.exec.applyPatch.{field}"
    yield Filter("applyPatch", deny=("apply_patch",), deny_key=key)
