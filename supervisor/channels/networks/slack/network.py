"""Slack, as an app in socket mode."""

import re
from collections.abc import Iterator
from typing import Literal

from supervisor.base.chat_events import Address, Chat
from supervisor.base.errors import UserError
from supervisor.channels.networks._slash import SlashCommandConfig, slash_obstacles
from supervisor.config.accounts.network import Entry, Network, matching
from supervisor.config.schema.base import Secret, Section
from supervisor.config.schema.channels import AccountConfig, ChatConfig, DirectConfig, Ids

_TARGET = re.compile(r"(?:user:|channel:|group:|<[@#])?([CDGUW][A-Z0-9]{2,20})(?:(?:\|[^>]*)?>)?", re.I | re.ASCII)
_PERSON = re.compile(r"[ubw](?:(?=[a-z]*\d)[a-z\d]+|[a-z]{8,})")


class SlackDirect(DirectConfig, frozen=True):
    IGNORED = "replyToMode"

    group_enabled: bool = False
    group_channels: Ids = ()


class Threads(Section, frozen=True):
    IGNORED = "historyScope inheritParent initialHistoryLimit"

    require_explicit_mention: bool = False


class SlackConfig(AccountConfig, frozen=True):
    IGNORED = (
        AccountConfig.IGNORED
        + """socketMode relay signingSecret webhookPath userToken userTokenReadOnly replyToModeByChatType
        typingReaction nativeStreaming streamMode"""
    )

    mode: Literal["socket", "http", "relay"] | None = None
    bot_token: Secret | None = None
    app_token: Secret | None = None
    api_root: str | None = None
    channels: dict[str, ChatConfig] | None = None
    dm: SlackDirect | None = None
    thread: Threads | None = None
    slash_command: SlashCommandConfig | None = None
    unfurl_links: bool | None = None
    unfurl_media: bool | None = None


class Slack(Network[SlackConfig]):
    name = "slack"
    title = "Slack"
    config = SlackConfig
    abilities = frozenset({"edit", "delete", "react", "pin", "read"})
    credentials = ("bot_token", "app_token")
    variables = {"bot_token": "SLACK_BOT_TOKEN", "app_token": "SLACK_APP_TOKEN"}
    add_options = {"bot-token": "botToken", "app-token": "appToken", "api-root": "apiRoot"}
    media_mb = 20
    edit_seconds = 1.5  # chat.update allows about 50 calls a minute
    coalesce_chars = 1500
    lists_rooms = True

    def obstacles(self, config: SlackConfig) -> Iterator[tuple[str, str]]:
        if config.mode not in (None, "socket"):
            yield "mode", "clawherd has only socket mode; switch that on for the app, and set appToken"
        if not config.bot_token:
            yield "botToken", "it has no bot token (xoxb-…); see the app's page OAuth & Permissions"
        if not config.app_token:
            yield "appToken", "it has no app-level token (xapp-…); make one with the scope connections:write"
        if config.groups:
            yield "groups", "on Slack, list them under `channels`"
        yield from slash_obstacles(config.slash_command)

    def all_entries(self, config: SlackConfig) -> Iterator[Entry]:
        yield from super().all_entries(config)
        yield from ((f"channels.{name}", entry) for name, entry in (config.channels or {}).items())

    def entries(self, config: SlackConfig, chat: Chat) -> list[Entry] | None:
        if chat.kind == "group":
            return _group_chat(config, chat)
        by_id = (chat.id, f"channel:{chat.id}")
        # Members can name a channel as they like, so a name admits none. Its entry holds for one that is admitted.
        if config.group_policy != "open" and matching("channels", config.channels, by_id) is None:
            return None
        return matching("channels", config.channels, (*by_id, *chat.aliases)) or []

    def doubt_sender(self, entry: str) -> str | None:
        return None if _PERSON.fullmatch(entry) else "use the member id (U…) from their profile, not a name"

    def address(self, target: str) -> Address:
        found = _TARGET.fullmatch(target)
        # In lower case, only a digit tells an id from a name such as `general`.
        if not found or not (found[1].isupper() or re.search(r"\d", found[1])):
            raise UserError("a Slack target is an id: `user:U…` or `channel:C…`")
        return Address(found[1].upper())


def _group_chat(config: SlackConfig, chat: Chat) -> list[Entry] | None:
    """Any member can open one, so unless it is listed, only those in `allowFrom` are heard there."""
    dm = config.dm or SlackDirect()
    if not dm.group_enabled or dm.enabled is False:
        return None
    if dm.group_channels:
        return matching("dm.groupChannels", {str(each): ChatConfig() for each in dm.group_channels}, [chat.id])
    return [("dm", ChatConfig(allow_from=config.allow_from or dm.allow_from or ()))]


NETWORK = Slack()
