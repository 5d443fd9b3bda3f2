"""How far an agent's `message` tool reaches."""

import msgspec

from supervisor.config.policy.overlay import overlay
from supervisor.config.schema.root import Config
from supervisor.config.settings import AgentSettings

ACTIONS = ("send", "react", "read", "edit", "delete", "pin", "unpin")


class MessageRules(msgspec.Struct, frozen=True):
    within_provider: bool  # to other chats of the current channel
    across_providers: bool
    across_to_household: bool  # to a person of the household on another channel, which only a written `false` forbids
    actions: tuple[str, ...]  # empty allows every action

    @property
    def current_chat_only(self) -> bool:
        return not (self.within_provider or self.across_providers)


def message_rules(config: Config, agent: AgentSettings) -> MessageRules:
    rules = overlay(config.tools.message, agent.config.tools.message)
    anywhere = bool(rules.allow_cross_context_send)
    return MessageRules(
        within_provider=anywhere or rules.cross_context.allow_within_provider is not False,
        across_providers=anywhere or bool(rules.cross_context.allow_across_providers),
        across_to_household=anywhere or rules.cross_context.allow_across_providers is not False,
        actions=rules.actions.allow or (),
    )
