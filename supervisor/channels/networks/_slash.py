"""`slashCommand`, for the networks that have slash commands of their own."""

from collections.abc import Iterator

from supervisor.config.schema.base import Section


class SlashCommandConfig(Section, frozen=True):
    IGNORED = "sessionPrefix name"

    enabled: bool = True
    ephemeral: bool = False


def slash_obstacles(setting: SlashCommandConfig | None) -> Iterator[tuple[str, str]]:
    if setting and setting.enabled and setting.ephemeral:
        yield "slashCommand.ephemeral", "clawherd answers a slash command where the whole chat sees it; remove this key"
