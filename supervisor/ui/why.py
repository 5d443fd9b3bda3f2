"""Answers "Why?" with the functions that route messages and enforce policy."""

from typing import TYPE_CHECKING, Any, Literal

import msgspec
import trio

from agentproc.protocol.frames import Request
from agentproc.protocol.link import Handlers
from supervisor.config.settings import Settings
from supervisor.policy.explain import Question, explain
from supervisor.routing import ids
from supervisor.routing.bindings import BindingIndex, Inbound
from supervisor.routing.keys import Peer

if TYPE_CHECKING:
    from supervisor.gateway.gateway import Gateway


class WhySession(Request[None, dict[str, Any]]):
    """What `sandbox explain` reports."""

    agent: str
    session: str
    model: str | None = None


class WhySender(Request[None, dict[str, Any]]):
    """The same for the session that a message would reach, with `matchedBy` and the `binding` that matched."""

    channel: str
    sender: str
    kind: Literal["direct", "group", "channel"] = "direct"
    chat: str = ""
    account: str | None = None
    guild: str | None = None
    roles: tuple[str, ...] = ()
    team: str | None = None
    model: str | None = None


def add_handlers(handlers: Handlers, gateway: "Gateway") -> None:
    async def session(request: WhySession) -> dict[str, Any]:
        question = Question(request.agent, request.session, request.model, None, None)
        return await trio.to_thread.run_sync(explain, gateway.settings, question)

    async def sender(request: WhySender) -> dict[str, Any]:
        return await trio.to_thread.run_sync(_explain_sender, gateway.settings, request)

    handlers.add(WhySession, session)
    handlers.add(WhySender, sender)


def _explain_sender(settings: Settings, asked: WhySender) -> dict[str, Any]:
    from supervisor.channels.people import router_for

    channel, account = asked.channel.strip().lower(), ids.account_id(asked.account)
    peer = Peer(asked.kind, (asked.sender if asked.kind == "direct" else asked.chat).strip())
    inbound = Inbound(channel, account, peer, None, asked.guild, asked.roles, asked.team)
    route = router_for(settings).route(inbound)
    rule, _ = BindingIndex(settings.config.bindings).find(inbound)
    match = rule and msgspec.to_builtins(settings.config.bindings[rule.position].match)
    question = Question(route.agent_id, route.session_key, asked.model, f"{channel}:{asked.sender.strip()}", account)
    binding = rule and {"key": f"bindings.{rule.position}", "match": match}
    return explain(settings, question) | {"matchedBy": route.matched_by, "binding": binding}
