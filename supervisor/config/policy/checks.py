"""Tool and sandbox settings that are wrong, that can have no effect, or that promise more than they hold."""

from collections.abc import Iterator

from supervisor.config.policy.sandbox_checks import check_sandboxes
from supervisor.config.policy.tool_checks import check_tools
from supervisor.config.problems import Problem
from supervisor.config.settings import Settings


def check(settings: Settings) -> Iterator[Problem]:
    yield from check_tools(settings)
    yield from check_sandboxes(settings)
