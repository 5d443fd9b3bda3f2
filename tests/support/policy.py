"""Settings for tests of the pure rules."""

from pathlib import Path

import pytest

from supervisor.config.loading.loader import settings_from
from supervisor.config.paths import Paths
from supervisor.config.problems import ConfigError

# The tools of the gateway that the conformance cases were recorded from.
UNIVERSE = """agents_list apply_patch browser canvas create_goal cron edit exec gateway get_goal image memory_get
    memory_search message nodes process read session_status sessions_history sessions_list sessions_send
    sessions_spawn sessions_yield subagents tts update_goal web_fetch web_search write""".split()  # noqa: SIM905


def settings_of(config, home=Path("/home/user")):
    return settings_from(config, Paths.find({"HOME": str(home)}))


def assert_refused(config, paths):
    """Each recorded path has an error at it or within it."""
    with pytest.raises(ConfigError) as caught:
        settings_of(config)
    for path in paths:
        assert any(f"{problem.path}.".startswith(f"{path}.") for problem in caught.value.problems), caught.value
