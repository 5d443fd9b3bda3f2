"""Checks confinement on this host's kernel. It needs only an installed clawherd and python3.

    /path/to/clawherd/bin/python check namespaces|landlock [--user NAME] [--base FOLDER] [CASE...]

It exits 0 if every case holds, 1 if one does not, and 77 if this host does not offer the enforcer.
"""

import argparse
import encodings.idna  # noqa: F401  Loaded now, since another user may not be able to read this Python.
import os
import pwd
import sys
import tempfile
import traceback
from pathlib import Path

import psutil  # noqa: F401  Likewise.
import pyseccomp  # noqa: F401  Likewise.
from cases import CASES, CASES_UNDER_TMP
from household import Household

from agentproc.confinement import landlock, namespaces
from agentproc.shared.prctl import prctl

UNAVAILABLE = 77
_PR_SET_DUMPABLE = 4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("enforcer", choices=["namespaces", "landlock"])
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--user", type=pwd.getpwnam, help="whom root becomes")
    parser.add_argument("--base", default="/var/lib" if os.geteuid() == 0 else Path.home(), help="not under /tmp")
    options = parser.parse_intermixed_args()
    with (
        tempfile.TemporaryDirectory(prefix="clawherd-", dir=options.base) as base,
        tempfile.TemporaryDirectory(prefix="clawherd-", dir="/tmp") as under_tmp,
    ):
        if child := os.fork():
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        status = 1
        try:
            if options.user:
                become(options.user, (base, under_tmp))
            status = run(options, [(case, base) for case in CASES] + [(case, under_tmp) for case in CASES_UNDER_TMP])
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)


def become(user, folders):
    for folder in folders:
        os.chown(folder, user.pw_uid, user.pw_gid)
    os.chdir("/")
    os.setgroups([])
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    prctl(_PR_SET_DUMPABLE, 1)  # as a process that the user had started would be


def run(options, cases):
    if not (namespaces.available() if options.enforcer == "namespaces" else landlock.version()):
        return UNAVAILABLE
    failed = False
    for case, base in cases:
        if options.cases and case.__name__ not in options.cases:
            continue
        try:
            with Household(tempfile.mkdtemp(dir=base), options.enforcer) as house:
                case(house)
            print(f"ok     {case.__name__} in {os.path.dirname(base)}", flush=True)
        except Exception:
            failed = True
            print(f"FAILED {case.__name__} in {os.path.dirname(base)}\n{traceback.format_exc()}", flush=True)
    return int(failed)


sys.exit(main())
