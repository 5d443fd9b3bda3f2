"""The unit that this command manages: the package's under `sudo clawherd`, else the user's own."""

import os
import subprocess
from contextlib import suppress

from supervisor.base.debian_package import FOR_SERVICE, UNIT
from supervisor.base.errors import UserError


def is_system() -> bool:
    return FOR_SERVICE in os.environ


def own_command() -> str:
    """What the owner types to reach this set-up."""
    return "sudo clawherd" if is_system() else "clawherd"


def systemctl(*words: str) -> str:
    try:
        done = subprocess.run(["systemctl", _scope(), *words], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    except FileNotFoundError:
        raise UserError("this machine has no systemd; run `clawherd gateway` from its own service manager") from None
    if done.returncode:
        raise UserError(f"systemctl {_scope()} {words[0]}: {' '.join(done.stderr.split())}")
    return done.stdout


def unit_status() -> dict[str, object]:
    shown = systemctl("show", "--property=LoadState,UnitFileState,ActiveState,MainPID,NRestarts,StatusText", UNIT)
    facts = dict(line.split("=", 1) for line in shown.splitlines())
    return {
        "scope": _scope().removeprefix("--"),
        "installed": facts["LoadState"] != "not-found",
        "enabled": facts["UnitFileState"] == "enabled",
        "state": facts["ActiveState"],
        "pid": int(facts["MainPID"]) or None,
        "restarts": int(facts["NRestarts"]),
        "status": facts["StatusText"],
    }


def control(action: str) -> None:
    """`start`, `stop` or `restart`. Returns when that is done."""
    if not unit_status()["installed"]:
        raise UserError("the service is not installed; run `clawherd gateway install`")
    try:
        systemctl(action, UNIT)
    except UserError:
        raise UserError(f"the service did not {action}; `journalctl {_scope()} -e -u {UNIT}` says why") from None


def start_if_possible() -> None:
    """Where it is not, `start` runs a gateway of its own, or says what is wrong with the config."""
    with suppress(UserError):
        systemctl("start", UNIT)


def _scope() -> str:
    return "--system" if is_system() else "--user"
