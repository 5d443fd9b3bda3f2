"""Whether the config has a browser at all."""

from supervisor.config.schema.root import Config
from supervisor.config.schema.web_tools import BrowserConfig

_UNSET = BrowserConfig()


def has_browser(config: Config) -> bool:
    """A `plugins.allow` without it turns it off, unless the config sets it up."""
    plugins = config.plugins
    is_listed = not plugins.allow or "browser" in plugins.allow or "browser" in plugins.entries
    is_off = config.browser.enabled is False or plugins.switches_off("browser")
    return not is_off and (is_listed or config.browser != _UNSET)
