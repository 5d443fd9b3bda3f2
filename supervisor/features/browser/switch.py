"""Whether the config has a browser at all."""

import re

from supervisor.config.schema.root import Config
from supervisor.config.schema.web_tools import BrowserConfig, BrowserProfile

_UNSET = BrowserConfig()
_ON_THIS_MACHINE = r"\w+://(127\.0\.0\.1|localhost|\[::1\])([:/]|$)"


def has_browser(config: Config) -> bool:
    """A `plugins.allow` without it turns it off, unless the config sets it up."""
    plugins = config.plugins
    is_listed = not plugins.allow or "browser" in plugins.allow or "browser" in plugins.entries
    is_off = config.browser.enabled is False or plugins.switches_off("browser") or key_against_launching(config.browser)
    return not is_off and (is_listed or config.browser != _UNSET)


def key_against_launching(browser: BrowserConfig) -> str | None:
    """The key that asks for a browser which runs already or elsewhere. We can only start one here."""
    profile = browser.profiles.get(browser.default_profile, BrowserProfile())
    place = f"browser.profiles.{browser.default_profile}"
    if profile.attach_only or (profile.attach_only is None and browser.attach_only):
        return f"{place if profile.attach_only else 'browser'}.attachOnly"
    if (url := profile.cdp_url or browser.cdp_url) and not re.match(_ON_THIS_MACHINE, url):
        return f"{place if profile.cdp_url else 'browser'}.cdpUrl"
    return None
