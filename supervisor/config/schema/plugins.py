"""`plugins` and `web`. We have no plugins, but what they switch off in OpenClaw stays off."""

from supervisor.config.schema.base import Section


class PluginEntry(Section, frozen=True):
    IGNORED = "config hooks subagent llm apiKey env"

    enabled: bool = True


class PluginsConfig(Section, frozen=True):
    IGNORED = "load installs bundledDiscovery"

    enabled: bool = True
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    slots: dict[str, str] = {}
    entries: dict[str, PluginEntry] = {}

    def switches_off(self, plugin: str) -> str | None:
        """The key that turns this plugin off. `allow` is not asked: a plugin that the config sets up passes it."""
        if not self.enabled:
            return "plugins.enabled"
        if plugin in self.deny:
            return "plugins.deny"
        return None if self.entries.get(plugin, PluginEntry()).enabled else f"plugins.entries.{plugin}.enabled"


class WebConfig(Section, frozen=True):
    IGNORED = "heartbeatSeconds reconnect whatsapp"

    enabled: bool = True
