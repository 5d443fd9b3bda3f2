"""The enforcer for hosts that refuse namespaces: Landlock for files, and a seccomp filter for what it leaves open."""

import contextlib
import errno
import os
import socket
import stat
import termios
from functools import cache

import py_landlock
from py_landlock import AccessFs
from py_landlock.abi import MIN_SCOPE_ABI, get_supported_fs, get_supported_scope

from agentproc.protocol.confinement import ancestors
from agentproc.shared.layout import DEVICES, TEMPORARY_FOLDERS, Layout, PathAccess, resolve

_READ = AccessFs.EXECUTE | AccessFs.READ_FILE | AccessFs.READ_DIR
_FOR_FILES = AccessFs.EXECUTE | AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE | AccessFs.IOCTL_DEV
_RIGHTS = {
    PathAccess.HIDDEN: 0,
    PathAccess.READ: int(_READ),
    PathAccess.WRITE: ~int(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK),
}
_TERMINALS = ("/dev/ptmx", "/dev/pts")
_REFUSED_CALLS = ("io_uring_setup", "io_uring_enter", "io_uring_register", "keyctl", "add_key", "request_key")
_REFUSED_IF_ISOLATED = (
    *("socket", "shmget", "shmat", "shmctl", "msgget", "msgsnd", "msgrcv", "msgctl"),
    *("semget", "semop", "semtimedop", "semctl", "mq_open", "mq_unlink"),
)
_INT = 0xFFFFFFFF  # The kernel ignores the upper half of an `int` argument, so the filter must too.
_SOCKET_TYPE = 0xF


@cache
def version() -> py_landlock.ABIVersion:
    """0 where the kernel has no Landlock."""
    try:
        return py_landlock.get_abi_version()
    except py_landlock.LandlockError:
        return py_landlock.ABIVersion(0)


def isolate_abstract_sockets() -> None:
    """They belong to the network, which namespaces leave shared. Kernels before 6.12 cannot do this."""
    if version() >= MIN_SCOPE_ABI:
        _restrict(py_landlock.create_ruleset(py_landlock.RulesetAttr(scoped=py_landlock.Scope.ABSTRACT_UNIX_SOCKET)))


def enforce(layout: Layout) -> None:
    """The caller must have dropped its privileges."""
    abi = version()
    handled = get_supported_fs(abi)
    _share_what_cannot_be_private(layout)
    ruleset = py_landlock.create_ruleset(
        py_landlock.RulesetAttr(handled_access_fs=handled, scoped=get_supported_scope(abi))
    )
    for path, rights in _grants(layout).items():
        _grant(ruleset, path, rights & int(handled))
    _filter_system_calls(guard_truncation=AccessFs.TRUNCATE not in handled, isolate=layout.plan.is_isolated)
    _restrict(ruleset)


def _share_what_cannot_be_private(layout: Layout) -> None:
    for device in DEVICES if layout.plan.is_isolated else (*DEVICES, *_TERMINALS):
        layout.rules[resolve(device)[0]] = PathAccess.WRITE
    if layout.plan.is_isolated:
        return
    in_use = {folder for path in (*layout.rules, *layout.links) for folder in ancestors(path)} | layout.secrets
    for folder in TEMPORARY_FOLDERS:
        if (real := resolve(folder)[0]) not in in_use:
            layout.rules[real] = PathAccess.WRITE


def _grants(layout: Layout) -> dict[str, int]:
    """A right on a folder holds for all below it. So one above a stricter rule passes its rights to its entries."""
    by_strictness = sorted(layout.rules, key=layout.rules.__getitem__, reverse=True)
    strictest = {folder: path for path in by_strictness for folder in ancestors(path)}
    floor = {folder: layout.rules[path] for folder, path in strictest.items()}
    above_secrets = {folder for secret in layout.secrets for folder in ancestors(secret)}
    listable = set()
    for folder in sorted(floor):
        access = layout.access(folder)
        if access <= floor[folder]:
            continue
        if access is PathAccess.WRITE:
            layout.fixed[folder] = strictest[folder]
        # The right to list reaches the names in hidden folders too.
        if folder in layout.fixed or folder not in above_secrets:
            listable.add(folder)
        layout.split(folder, floor[folder])
    grants = {path: _RIGHTS[access] for path, access in layout.rules.items()}
    return grants | {folder: grants[folder] | int(AccessFs.READ_DIR) for folder in listable}


def _grant(ruleset: py_landlock.RulesetFd, path: str, rights: int) -> None:
    if not rights:
        return
    with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        try:
            if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
                rights &= int(_FOR_FILES)
            py_landlock.add_rule(ruleset, py_landlock.PathBeneathAttr(rights, descriptor))
        finally:
            os.close(descriptor)


def _restrict(ruleset: py_landlock.RulesetFd) -> None:
    py_landlock.restrict_self(ruleset, None)
    os.close(ruleset)


def _filter_system_calls(*, guard_truncation: bool, isolate: bool) -> None:
    import pyseccomp as seccomp  # It runs `ldconfig` to find its library, which hosts with namespaces are spared.

    def masked(position: int, mask: int, value: int) -> object:
        return seccomp.Arg(position, seccomp.MASKED_EQ, mask, value)

    refuse, absent = seccomp.ERRNO(errno.EACCES), seccomp.ERRNO(errno.ENOSYS)
    calls = seccomp.SyscallFilter(seccomp.ALLOW)
    calls.add_rule(refuse, "socket", masked(0, _INT, socket.AF_UNIX))
    for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):  # One of such a pair can still send to any address.
        calls.add_rule(refuse, "socketpair", masked(1, _SOCKET_TYPE, kind))
    for request in (termios.TIOCSTI, termios.TIOCLINUX):
        calls.add_rule(refuse, "ioctl", masked(1, _INT, request))
    calls.add_rule(seccomp.ERRNO(errno.EPERM), "kill", masked(0, _INT, -1 & _INT))
    for name in _REFUSED_CALLS:
        calls.add_rule(absent, name)
    for name in _REFUSED_IF_ISOLATED if isolate else ():
        calls.add_rule(refuse, name)
    if guard_truncation:
        # Leave only the ways that need a file opened for writing. A filter cannot see the flags of `openat2`.
        calls.add_rule(absent, "openat2")
        for name in ("truncate", "truncate64"):
            calls.add_rule(refuse, name)
        for name, position in (("open", 1), ("openat", 2)):
            for mode in (os.O_RDONLY, os.O_ACCMODE):
                calls.add_rule(refuse, name, masked(position, os.O_TRUNC | os.O_ACCMODE, os.O_TRUNC | mode))
    calls.load()
