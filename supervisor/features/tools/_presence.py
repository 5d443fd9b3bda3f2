"""The tools that only some settings have."""

from supervisor.config.features.media import vision_models
from supervisor.config.features.memory import has_memory
from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.browser.switch import has_browser
from supervisor.features.webtools.providers import can_search


def absent_tools(settings: Settings, agent: AgentSettings) -> set[str]:
    config, remembers = settings.config, has_memory(settings, agent)
    exists = {
        "browser": has_browser(config),
        "discord": "discord" in config.channels,
        "image": vision_models(settings, agent, agent.models),
        "memory_get": remembers,
        "memory_search": remembers,
        "message": config.channels.networks,
        "slack": "slack" in config.channels,
        "tts": config.channels.networks and _can_speak(settings, agent),
        "web_fetch": config.tools.web.fetch.enabled,
        "web_search": can_search(settings),
    }
    return {name for name, is_there in exists.items() if not is_there}


def _can_speak(settings: Settings, agent: AgentSettings) -> bool:
    from supervisor.features.media.endpoints import can_speak

    return can_speak(settings, agent)
