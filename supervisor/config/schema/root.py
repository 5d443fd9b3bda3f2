"""The config file as a whole."""

from supervisor.config.schema.base import Section


class AgentConfig(Section, frozen=True):
    id: str


class Config(Section, frozen=True):
    pass
