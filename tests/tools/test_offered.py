"""The lists of tools, features and config checks, and what offering the tools loads."""

import subprocess
import sys
from pathlib import Path

import supervisor
from supervisor.config.loading.loader import CHECKS
from supervisor.features.toolbox import TOOLS
from supervisor.gateway.tool import Tool

ROOT = Path(supervisor.__file__).parent


def modules(pattern):
    return {".".join(file.relative_to(ROOT.parent).with_suffix("").parts) for file in ROOT.glob(pattern)}


def test_every_declared_tool_is_listed_once():
    declared = [
        value.name
        for name in modules("features/*/tools.py")
        for value in vars(sys.modules[name]).values()
        if isinstance(value, Tool)
    ]
    assert set(declared) <= {tool.name for tool in TOOLS}
    assert len({tool.name for tool in TOOLS}) == len(TOOLS)
    assert all(tool.definition.name == tool.name and tool.definition.description for tool in TOOLS)


def test_every_module_of_checks_is_listed():
    assert modules("**/checks.py") <= set(CHECKS)


def test_offering_the_tools_loads_none_of_their_work(home):
    code = """
import sys
from supervisor.config.loading.loader import inspect_settings
from supervisor.features.toolbox import available_tools
settings = inspect_settings()
offered = {tool.definition.name for tool in available_tools(settings, settings.agent()).values()}
assert {"cron", "browser", "sessions_spawn"} <= offered
print(*sys.modules)
"""
    home.write_config({})
    loaded = subprocess.check_output([sys.executable, "-c", code], env=home.env, text=True).split()
    work = ("schedule.scheduler", "subagents.manager", "media.vision", "browser.launch", "admin.config_access")
    assert {f"supervisor.features.{name}" for name in work} <= modules("features/*/*.py") - set(loaded)
