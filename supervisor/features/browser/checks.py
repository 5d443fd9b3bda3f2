"""What the config asks of the browser that it cannot do."""

from collections.abc import Iterator

from supervisor.config.problems import Problem, warning
from supervisor.config.settings import Settings
from supervisor.features.browser.switch import key_against_launching


def check(settings: Settings) -> Iterator[Problem]:
    browser = settings.config.browser
    if browser.enabled is not False and (key := key_against_launching(browser)):
        yield warning(key, "the browser tool is off: clawherd can only start a browser of its own; remove this key")
    elif browser.profiles:
        yield warning("browser.profiles", "is not acted on: each agent has one profile of its own")
