"""The slash commands that belong to no other feature."""

from supervisor.gateway.feature import Feature
from supervisor.gateway.turns.commands import SlashCommand


class SlashCommands(Feature):
    def commands(self) -> list[SlashCommand]:
        from supervisor.frontends.slash_commands import behaviour, conversation, model

        return [*conversation.slash_commands(self.gateway.turns), *model.slash_commands(), *behaviour.slash_commands()]
