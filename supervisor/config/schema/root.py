"""The config file as a whole."""

from typing import Any

import msgspec

from supervisor.config.schema.agents import AgentsConfig
from supervisor.config.schema.base import Section
from supervisor.config.schema.bindings import Binding
from supervisor.config.schema.channels import AccessGroup, ChannelsConfig
from supervisor.config.schema.clawherd import OwnConfig
from supervisor.config.schema.gateway import GatewayConfig, LoggingConfig
from supervisor.config.schema.mcp import McpConfig
from supervisor.config.schema.messages import CommandsConfig, MessagesConfig
from supervisor.config.schema.models import AuthConfig, ModelsConfig
from supervisor.config.schema.plugins import PluginsConfig, WebConfig
from supervisor.config.schema.schedule import CronConfig, HooksConfig
from supervisor.config.schema.secrets import SecretsConfig
from supervisor.config.schema.session import SessionConfig
from supervisor.config.schema.skills import SecurityConfig, SkillsConfig
from supervisor.config.schema.tools import ToolsConfig
from supervisor.config.schema.web_tools import BrowserConfig


class Config(Section, frozen=True):
    IGNORED = """diagnostics cli crestodian update ui tui acp nodeHost broadcast audio
        media approvals transcripts commitments discovery talk memory surfaces"""

    agents: AgentsConfig = AgentsConfig()
    models: ModelsConfig = ModelsConfig()
    auth: AuthConfig = AuthConfig()
    tools: ToolsConfig = ToolsConfig()
    skills: SkillsConfig = SkillsConfig()
    security: SecurityConfig = SecurityConfig()
    bindings: tuple[Binding, ...] = ()
    channels: ChannelsConfig = msgspec.field(default_factory=ChannelsConfig)
    access_groups: dict[str, AccessGroup] = {}
    session: SessionConfig = SessionConfig()
    messages: MessagesConfig = MessagesConfig()
    commands: CommandsConfig = CommandsConfig()
    gateway: GatewayConfig = GatewayConfig()
    logging: LoggingConfig = LoggingConfig()
    secrets: SecretsConfig = SecretsConfig()
    mcp: McpConfig = McpConfig()
    browser: BrowserConfig = BrowserConfig()
    plugins: PluginsConfig = PluginsConfig()
    cron: CronConfig = CronConfig()
    hooks: HooksConfig = HooksConfig()
    web: WebConfig = WebConfig()
    clawherd: OwnConfig = OwnConfig()
    env: dict[str, Any] = {}
    proxy: dict[str, Any] = {}
    # Notes that editors and OpenClaw keep in the file. They set nothing.
    schema: Any = msgspec.field(default=None, name="$schema")
    meta: Any = None
    wizard: Any = None
