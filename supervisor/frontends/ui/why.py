"""Answers "Why?" with the functions that route messages and enforce policy."""

import re
from typing import Any

import msgspec

from agentproc.protocol.frames import Request
from agentproc.protocol.link import Handlers
from agentproc.shared.threads import run_in_thread
from supervisor.config.accounts.people import People, router_for
from supervisor.config.routing import ids
from supervisor.config.routing.bindings import BindingIndex, Inbound
from supervisor.config.routing.keys import Peer, PeerKind
from supervisor.config.settings import Settings
from supervisor.frontends.explain import Question, explain
from supervisor.gateway.feature import GatewayContext

_CHAT_KEY = re.compile(r"agent:[^:]+:([^:]+)(?::([^:]+))?:(direct|group|channel):(.+)")


class KnownSenders(Request[None, dict[str, list[str]]]):
    """For each channel that is set up, the people whom its accounts admit."""


class WhySession(Request[None, dict[str, Any]]):
    """What `sandbox explain` reports. For a chat's session, also `matchedBy` and the `binding` that matched."""

    agent: str
    session: str
    model: str | None = None


class WhySender(Request[None, dict[str, Any]]):
    """The same for the session that a person's message would reach."""

    channel: str
    sender: str
    kind: PeerKind = "direct"
    chat: str = ""
    account: str | None = None
    guild: str | None = None
    roles: tuple[str, ...] = ()
    team: str | None = None
    model: str | None = None


def add_handlers(handlers: Handlers, gateway: GatewayContext) -> None:
    handlers.add(KnownSenders, lambda _: run_in_thread(_known_senders, gateway.settings))
    handlers.add(WhySession, lambda asked: run_in_thread(_explain_session, gateway.settings, asked))
    handlers.add(WhySender, lambda asked: run_in_thread(_explain_sender, gateway.settings, asked))


def _known_senders(settings: Settings) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for (channel, _), senders in People(settings).admitted.items():
        found[channel] = sorted({*found.get(channel, ()), *senders} - {ids.ANY})
    return found


def _explain_session(settings: Settings, asked: WhySession) -> dict[str, Any]:
    report = explain(settings, Question(asked.agent, asked.session, asked.model, None, None))
    if chat := _CHAT_KEY.fullmatch(report["sessionKey"]):
        channel, account, kind, peer = chat.groups()
        inbound = Inbound(channel, ids.account_id(account), Peer(kind, peer))  # type: ignore[arg-type]
        # A key does not name every fact that a binding can match, so this is a guess unless it leads here.
        if router_for(settings).route(inbound).session_key == report["sessionKey"]:
            return report | _binding(settings, inbound)
    return report


def _explain_sender(settings: Settings, asked: WhySender) -> dict[str, Any]:
    channel, account = asked.channel.strip().lower(), ids.account_id(asked.account)
    peer = Peer(asked.kind, (asked.sender if asked.kind == "direct" else asked.chat).strip())
    inbound = Inbound(channel, account, peer, None, asked.guild, asked.roles, asked.team)
    route = router_for(settings).route(inbound)
    question = Question(route.agent_id, route.session_key, asked.model, f"{channel}:{asked.sender.strip()}", account)
    return explain(settings, question) | _binding(settings, inbound)


def _binding(settings: Settings, inbound: Inbound) -> dict[str, Any]:
    rule, matched_by = BindingIndex(settings.config.bindings).find(inbound)
    if not rule:
        return {"matchedBy": matched_by}
    match = msgspec.to_builtins(settings.config.bindings[rule.position].match)
    return {"matchedBy": matched_by, "binding": {"key": f"bindings.{rule.position}", "match": match}}
