"""The supervisor's tools, as a model is offered them."""

import subprocess
import sys

from supervisor.features.tools.__main__ import current_definitions
from supervisor.gateway.turns.tools import DEFINITIONS


def test_the_stored_definitions_are_those_of_the_modules():
    assert DEFINITIONS.read_bytes() == current_definitions(), "run `python -m supervisor.features.tools`"


def test_offering_the_tools_loads_none_of_them(home):
    code = """
import sys
from supervisor.config.loading.loader import inspect_settings
from supervisor.gateway.turns.tools import fixed_tools
settings = inspect_settings()
assert {"cron", "browser", "sessions_spawn"} <= fixed_tools(settings, settings.agent()).keys()
print(*sorted(name for name in sys.modules if name.startswith("supervisor.features.tools.")))
"""
    home.write_config({})
    loaded = subprocess.check_output([sys.executable, "-c", code], env=home.env, text=True)
    assert loaded.split() == ["supervisor.features.tools._presence"]
