"""`bindings`: which agent answers which chats."""

from typing import Literal

from supervisor.config.schema.base import GuardedSection

DmScope = Literal["main", "per-peer", "per-channel-peer", "per-account-channel-peer"]


class PeerMatch(GuardedSection, frozen=True):
    kind: Literal["direct", "dm", "group", "channel"]
    id: str


class BindingMatch(GuardedSection, frozen=True):
    channel: str | None = None
    provider: str | None = None  # another name for `channel`
    account_id: str | None = None
    peer: PeerMatch | None = None
    guild_id: str | None = None
    team_id: str | None = None
    roles: tuple[str, ...] = ()


class BindingSession(GuardedSection, frozen=True):
    dm_scope: DmScope | None = None


class Binding(GuardedSection, frozen=True):
    IGNORED = "acp"

    agent_id: str
    match: BindingMatch
    type: Literal["route", "acp"] = "route"
    comment: str | None = None
    session: BindingSession = BindingSession()
