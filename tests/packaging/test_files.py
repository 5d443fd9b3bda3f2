"""The units, the completions and the man page."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from agentproc.protocol.version import VERSION
from supervisor.config.problems import ConfigError
from supervisor.gateway.turns.dispatcher import DRAIN_SECONDS

SOURCE = Path(__file__).parents[2]


def settings(name):
    return dict(re.findall(r"^(\w+)=(.*)", (SOURCE / "contrib/systemd" / name).read_text(), re.MULTILINE))


def test_the_two_units_agree_with_each_other_and_with_the_gateway():
    system, user = settings("system/clawherd.service"), settings("user/clawherd.service")
    assert {key for key in user if user[key] != system[key]} == {"ExecStart", "ExecReload", "WantedBy"}
    assert int(system["TimeoutStopSec"]) >= DRAIN_SECONDS + 20
    assert int(system["RestartPreventExitStatus"]) == ConfigError.exit_status


def test_the_admin_drop_in_lifts_every_restriction():
    restricting = re.compile("SystemCall(?!Error)|Restrict|Protect|Lock|Private|NoNew|Capability|MemoryDeny")
    assert set(filter(restricting.match, settings("system/clawherd.service"))) == set(settings("admin-agent.conf"))


def test_the_program_the_package_and_the_changelog_agree_on_the_versions(home):
    packaged = re.findall(r"^clawherd \((\S+)\) ", (SOURCE / "debian/changelog").read_text(), re.MULTILINE)
    described = re.findall(r"^## (\S+)", (SOURCE / "CHANGELOG.md").read_text(), re.MULTILINE)
    assert packaged == described
    assert described == sorted(set(described), key=lambda version: [*map(int, version.split("."))], reverse=True)
    assert described[0] == VERSION == home.cli("--version").stdout.split()[-1]


def test_no_pattern_has_a_possessive_group():
    """Debian 12's Python, 3.11.2, matches them wrongly. The atomic group `(?>(?:...)*)` means the same."""
    possessive = re.compile(r"(?<![\\(])\)(?:[*+?]|\{[\d,]+\})\+")
    files = [*SOURCE.glob("supervisor/**/*.py"), *SOURCE.glob("agentproc/**/*.py")]
    assert [file for file in files if possessive.search(file.read_text())] == []


def test_bash_completes_commands_and_options(home):
    script = home.cli("completion", "--shell", "bash").stdout

    def complete(*words):
        ask = f"""
            COMP_WORDS=(clawherd {" ".join(words)}) COMP_CWORD={len(words)}
            $(complete -p clawherd | sed 's/.*-F //; s/ .*//'); echo "${{COMPREPLY[@]}}"
        """
        return subprocess.run(["bash"], input=script + ask, capture_output=True, text=True).stdout.split()

    assert complete("gateway", "unin") == ["uninstall"]
    assert complete("reload", "--dr") == ["--dry-run"]


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_the_login_shell_gets_a_script_that_it_can_read(home, shell):
    home.env["SHELL"] = f"/bin/{shell}"
    script = home.cli("completion").stdout
    assert {"zsh": "#compdef clawherd", "fish": "complete -c clawherd"}[shell] in script
    if shutil.which(shell):
        subprocess.run([shell, "-n"], input=script, text=True, env=home.env, check=True)


def test_the_man_page_has_each_command_with_its_options():
    page = subprocess.check_output([sys.executable, SOURCE / "packaging/manpage.py"], text=True)
    sections = dict(part.split("\n", 1) for part in page.replace("\\&", "").replace("\\-", "-").split("\n.SS ")[1:])
    assert "--dry-run" in sections["clawherd reload"]
    assert "--force" not in sections["clawherd gateway install"]


def test_without_systemd_or_the_package_the_commands_say_what_to_do(home):
    home.env["PATH"] = os.path.dirname(sys.executable)
    assert "has no systemd" in home.cli("gateway", "install", status=1).stderr
    assert "pip install" in home.cli("extras", "install", "local", status=1).stderr
    assert not home.state.exists()
