"""The user unit, filled in for this installation."""

import os
import subprocess
import sys
from pathlib import Path

from agentproc.shared.disk import replace_file
from supervisor.base.debian_package import UNIT
from supervisor.config.paths import Paths

_PLACEHOLDER = "%h/.local/bin/clawherd"


def unit_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user" / UNIT


def write_unit(paths: Paths) -> None:
    """It names this Python and this set-up. The file is no place for keys, so of our variables only `PATH` goes in."""
    text = Path(__file__).with_name(UNIT).read_text()
    text = text.replace(_PLACEHOLDER, f"{_quoted(sys.executable)} -I -m supervisor")
    variables = {
        "PATH": os.pathsep.join(filter(os.path.isabs, os.get_exec_path())),
        "OPENCLAW_HOME": paths.home,
        "OPENCLAW_STATE_DIR": paths.state,
        "OPENCLAW_CONFIG_PATH": paths.config,
    }
    lines = "".join(f"Environment={_quoted(f'{name}={value}')}\n" for name, value in variables.items())
    unit_file().parent.mkdir(parents=True, exist_ok=True)
    replace_file(unit_file(), os.fsencode(text.replace("[Service]\n", f"[Service]\n{lines}")))


def enable_linger() -> bool:
    """Without it, a user's services run only while that user is logged in."""
    command = ["loginctl", "--no-ask-password", "enable-linger", str(os.geteuid())]
    return subprocess.run(command, capture_output=True).returncode == 0


def _quoted(text: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%"}
    return f'"{text.translate(str.maketrans(escapes))}"'
