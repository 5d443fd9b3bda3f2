"""Confining this process, and all that it will start, for good."""

import contextlib
import logging
import os
import tempfile

from py_landlock import LandlockError

from agentproc.confinement import explain, kernel, landlock, namespaces
from agentproc.confinement.layout import Layout, UnsafePlan
from agentproc.protocol.confinement import ConfinementPlan, Enforcer
from agentproc.protocol.frames import CallFailed
from agentproc.protocol.lifecycle import REFUSED
from agentproc.shared.folders import remove_tree

log = logging.getLogger(__name__)


def prepare() -> None:
    """Do once, in a process that will fork many confined ones, the work that each would repeat."""
    landlock.version()
    if not namespaces.available():
        with contextlib.suppress(RuntimeError):  # No libseccomp, which `confine` reports.
            import pyseccomp  # noqa: F401


def enter_namespaces(plan: ConfinementPlan) -> bool:
    """Put this process's next child in new namespaces, as their PID 1. If that cannot be done, change nothing."""
    if plan.enforcer == "landlock" or not namespaces.available():
        return False
    namespaces.enter()
    return True


def confine(plan: ConfinementPlan, in_namespaces: bool) -> Enforcer:
    """Enforce `plan`, and point `HOME` and `TMPDIR` at its private folders.

    The process must have one thread and no folder open. If this raises `CallFailed`, the process must exit.
    """
    enforcer: Enforcer = "namespaces" if in_namespaces else "landlock"
    try:
        if not in_namespaces:
            _require_landlock(plan)
        layout = _enforce(plan, in_namespaces)
    except FileNotFoundError as error:
        raise CallFailed(f"{error.filename} went away while it was being confined") from None  # Worth another try.
    except (UnsafePlan, OSError, LandlockError, RuntimeError) as error:
        message = f"cannot be confined: {error}. Fix that, or set {plan.off_switch} to run it with all your rights"
        raise CallFailed(message, REFUSED) from None
    os.environ.update(HOME=plan.home, TMPDIR="/tmp" if in_namespaces else plan.tmp)
    tempfile.tempdir = None
    for folder, reason in layout.fixed.items():
        log.warning("nothing can be added to or removed from %s, to protect %s; keep the two apart", folder, reason)
    explain.remember(layout, enforcer)
    return enforcer


def _require_landlock(plan: ConfinementPlan) -> None:
    if plan.enforcer == "namespaces":
        raise UnsafePlan("this host refuses user namespaces, which `clawherd.confinement.enforcer` asks for")
    if not landlock.version():
        lacks = "has no Landlock" if plan.enforcer == "landlock" else "allows neither user namespaces nor Landlock"
        raise UnsafePlan(f"this host {lacks}")


def _enforce(plan: ConfinementPlan, in_namespaces: bool) -> Layout:
    # Leave the gateway's terminal, and its process group, which a signal can reach across namespaces.
    if os.getsid(0) != os.getpid():
        os.setsid()
    with contextlib.suppress(OSError):
        remove_tree(plan.tmp)
    for folder in (plan.private, plan.home, plan.tmp):
        os.makedirs(folder, 0o700, exist_ok=True)
    layout = Layout(plan)
    if in_namespaces:
        namespaces.enforce(layout)
        _enter_working_directory_again()
        kernel.drop_privileges()
        landlock.isolate_abstract_sockets()
    else:
        kernel.drop_privileges()
        landlock.enforce(layout)
    return layout


def _enter_working_directory_again() -> None:
    """The old one lies beneath the new mounts, where nothing is hidden."""
    try:
        os.chdir(os.path.join("/", os.getcwd()))
    except OSError:
        os.chdir("/")
