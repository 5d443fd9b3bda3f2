"""Session keys: the name of the conversation that a message joins."""

import re
from typing import Literal

import msgspec

from supervisor.config.agent_list import agent_entries, default_agent
from supervisor.config.schema.bindings import DmScope
from supervisor.config.schema.root import Config

PeerKind = Literal["direct", "group", "channel"]
GLOBAL_KEY = "global"

_CASE_SENSITIVE = {("signal", "group"), ("matrix", "group"), ("matrix", "channel")}
_GROUP_KEY = re.compile(r"agent:[^:]+:([^:]+):(?:group|channel):(.+?)(?::thread:.*)?")


class Peer(msgspec.Struct, frozen=True):
    """The other end of a chat: a person, a group or a channel."""

    kind: PeerKind
    id: str


def main_key(config: Config, agent_id: str) -> str:
    """Only the default agent has `global`: a queue and its rights go by the key, so no two agents may share one."""
    if config.session.scope == "global" and agent_id == default_agent([entry for _, entry in agent_entries(config)]):
        return GLOBAL_KEY
    return f"agent:{agent_id}:main"


def is_main_key(config: Config, agent_id: str, session_key: str) -> bool:
    key = session_key.strip()
    return key in ("main", f"agent:{agent_id}:main") or (key == GLOBAL_KEY and config.session.scope == "global")


def direct_key(agent_id: str, scope: DmScope, channel: str, account: str, person: str) -> str:
    """The key of a direct chat that has a session of its own."""
    place = {"per-channel-peer": f"{channel}:", "per-account-channel-peer": f"{channel}:{account}:"}.get(scope, "")
    return f"agent:{agent_id}:{place}direct:{person.lower()}"


def group_key(agent_id: str, channel: str, peer: Peer) -> str:
    name = peer.id.strip() or "unknown"
    return f"agent:{agent_id}:{channel}:{peer.kind}:{name if (channel, peer.kind) in _CASE_SENSITIVE else name.lower()}"


def thread_key(session_key: str, channel: str, thread_id: str) -> str:
    return f"{session_key}:thread:{thread_id if channel == 'matrix' else thread_id.lower()}"


def group_of(session_key: str) -> tuple[str, str] | None:
    """The channel and the group, with its topic if it has one, that a session belongs to."""
    match = _GROUP_KEY.fullmatch(session_key)
    return (match[1], match[2]) if match else None


def subagent_depth(session_key: str) -> int:
    return session_key.lower().count(":subagent:")
