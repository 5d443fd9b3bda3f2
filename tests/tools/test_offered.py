"""The supervisor's tools, as a model is offered them."""

import subprocess
import sys

from supervisor.tools.__main__ import current_definitions
from supervisor.tools._base import DEFINITIONS


def test_the_stored_definitions_are_those_of_the_modules():
    assert DEFINITIONS.read_bytes() == current_definitions(), "run `python -m supervisor.tools`"


def test_offering_the_tools_loads_none_of_them(home):
    code = """
import sys
from supervisor.config.loader import inspect_settings
from supervisor.tools._base import fixed_tools
settings = inspect_settings()
assert {"cron", "browser", "sessions_spawn"} <= fixed_tools(settings, settings.agent()).keys()
print(*sorted(name for name in sys.modules if name.startswith("supervisor.tools.")))
"""
    home.write_config({})
    loaded = subprocess.check_output([sys.executable, "-c", code], env=home.env, text=True)
    assert loaded.split() == ["supervisor.tools._base", "supervisor.tools._presence"]
