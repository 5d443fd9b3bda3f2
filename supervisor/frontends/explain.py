"""What `sandbox explain` reports. It asks the functions that the gateway enforces."""

import textwrap
from collections import defaultdict
from functools import partial
from typing import Any

import msgspec

from agentproc.protocol.tools import AGENT_TOOLS
from supervisor.base.envelope import OPERATOR, Origin, TurnOptions
from supervisor.base.errors import UserError
from supervisor.config.accounts.people import People
from supervisor.config.models.choice import choose_model
from supervisor.config.people.access import Access, resolve_access, speaker_of
from supervisor.config.people.household import Household
from supervisor.config.policy.binds import checked_binds
from supervisor.config.policy.elevated import elevation_refusal
from supervisor.config.policy.sandbox import SandboxSettings, resolve_sandbox
from supervisor.config.policy.sandbox_spaces import space_folders
from supervisor.config.policy.sharing import resolve_sharing
from supervisor.config.policy.tools import decide_tools
from supervisor.config.routing import ids, keys
from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.approvals.rules import exec_config, host_rules
from supervisor.features.mcp.catalog import Catalog
from supervisor.features.toolbox import available_tools

_LABEL_WIDTH = 12
# Policy judges these like any other, but the model is offered them only once they can work.
_NEEDS = {
    "message": "a chat channel",
    "tts": "a chat channel and a speech provider",
    "image": "a model that takes images",
}
_UNSHARED = {"browser": "a profile of its own, and no private address", "web_fetch": "no private address"}


class Question(msgspec.Struct, frozen=True):
    agent: str | None
    session: str
    model: str | None
    sender: str | None
    account: str | None


def explain(settings: Settings, question: Question) -> dict[str, Any]:
    agent, key = _session(settings, question)
    household = People(settings).household
    model_ref, origin = _model_ref(settings, agent, question.model), _origin(household, question)
    access = _access(household, agent, key, origin)
    sharing = resolve_sharing(household, agent, access, origin)
    sandbox = resolve_sandbox(settings, agent, key, space_folders(household, agent, access.space))
    available = (*AGENT_TOOLS, *available_tools(settings, agent), *Catalog(settings).offers(settings))
    dormant = [name for name in _NEEDS if name not in available]
    decide = partial(decide_tools, settings, agent, key, model_ref, origin=origin, own_filters=sharing.filters)
    offered, tools = decide(available, access=access), decide((*available, *dormant), access=access)
    rules, refusal = host_rules(settings, agent), elevation_refusal(settings.config, agent, origin, access.is_groups)
    host = exec_config(settings.config, agent.config).host or "auto"
    return {
        "agentId": agent.id,
        "sessionKey": key,
        "model": model_ref or None,
        "space": access.space.root,
        "sandbox": sandbox.report(),
        "tools": {
            "allowed": sorted(tools.allowed),
            "removed": tools.removed,
            "aborts": bool(tools.abort),
            "notOffered": {name: _NEEDS[name] for name in dormant if name in tools.allowed},
            "limited": {
                name: limit
                for name, limit in _UNSHARED.items()
                if name in tools.allowed and not sharing.has_owners_access(name)
            },
        },
        "exec": {"host": host, "security": rules.security, "ask": rules.ask},
        "elevated": {"allowed": not refusal, "reason": refusal},
        "failure": agent.blocked or offered.abort or _sandbox_failure(settings, agent, sandbox),
    }


def as_text(report: dict[str, Any]) -> str:
    sandbox, tools, refusal = report["sandbox"], report["tools"], report["elevated"]["reason"]
    rows = [("Agent", report["agentId"]), ("Session", report["sessionKey"]), ("Model", report["model"] or "none")]
    rows.append(("Space", report["space"]))
    if sandbox["sandboxed"]:
        docker = sandbox["docker"]
        rows += [
            ("Sandbox", "yes (mode {mode}, scope {scope}, workspaceAccess {workspaceAccess})".format(**sandbox)),
            ("Container", f"{sandbox['containerName']} (image {docker['image']}, network {docker['network']})"),
            *(("Mount", mount) for mount in (*sandbox["mounts"], *docker.get("binds", ()))),
            ("Elevated", f"no: {refusal}" if refusal else "available"),
        ]
    else:
        rows.append(("Sandbox", f"no (mode {sandbox['mode']})"))
    if "exec" in tools["allowed"]:
        rows.append(("Host exec", "security {security}, ask {ask}, host {host}".format(**report["exec"])))
    rows.append(("Tools", ", ".join(tools["allowed"]) or "none"))
    rows += [("Not offered", f"{name}, until there is {need}") for name, need in tools["notOffered"].items()]
    rows += [("Limited", f"{name} has {limit}") for name, limit in tools["limited"].items()]
    removed = defaultdict(list)
    for tool, removal in sorted(tools["removed"].items()):
        removed[removal].append(tool)
    rows += [("Removed", f"{', '.join(names)}: {by.filter} filter, {by.key}") for by, names in removed.items()]
    if report["failure"]:
        rows.append(("Runs fail", report["failure"]))
    wrapper = textwrap.TextWrapper(
        100, subsequent_indent=" " * _LABEL_WIDTH, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(wrapper.fill(f"{label:{_LABEL_WIDTH}}{text}") for label, text in rows)


def _session(settings: Settings, question: Question) -> tuple[AgentSettings, str]:
    key = question.session.strip() or "main"
    if len(parts := key.split(":", 2)) == 3 and parts[0].lower() == "agent":
        agent, key = settings.agent(parts[1]), parts[2]
        if question.agent and settings.agent(question.agent) is not agent:
            raise UserError(f"session {question.session} does not belong to agent {question.agent}")
    else:
        agent = settings.agent(question.agent)
    if keys.is_main_key(settings.config, agent.id, key):
        return agent, keys.main_key(settings.config, agent.id)
    return agent, f"agent:{agent.id}:{key}"


def _model_ref(settings: Settings, agent: AgentSettings, typed: str | None) -> str:
    """A full reference is taken at its word, so that a provider can be tried before it is set up."""
    if typed:
        return typed.strip() if "/" in typed else choose_model(settings, agent, typed).ref
    return agent.models[0].ref if agent.models else ""


def _access(household: Household, agent: AgentSettings, session_key: str, origin: Origin) -> Access:
    """Outside a group, a sender is taken to write in their own direct chat."""
    speaker = speaker_of(household, origin) if origin.sender_id and not keys.group_of(session_key) else None
    options = TurnOptions(principal=speaker.principal if speaker else None)
    return resolve_access(household, agent, session_key, origin, options)


def _origin(household: Household, question: Question) -> Origin:
    if not question.sender:
        return msgspec.structs.replace(OPERATOR, account_id=question.account)
    channel, sender = ids.split_channel(question.sender)
    if not (channel and sender):
        raise UserError("--sender takes a channel and an id, as in telegram:123456789")
    is_owner = household.identify(channel, [sender]).role == "owner"
    return Origin(channel, question.account, sender_id=sender, is_owner=is_owner)


def _sandbox_failure(settings: Settings, agent: AgentSettings, sandbox: SandboxSettings) -> str | None:
    try:
        if sandbox.sandboxed:
            checked_binds(settings, agent, sandbox)
    except UserError as error:
        return str(error)
    return None
