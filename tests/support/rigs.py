"""Real services for tests. They are built once into a cache folder, which the run's workers share."""

import fcntl
import os
import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parent.parent / "rigs"
CACHE = Path(os.environ.get("CLAWHERD_RIG_CACHE") or Path.home() / ".cache" / "clawherd-rigs")


def unavailable(reason):
    """Skip the test, except in CI, where every rig must work."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@contextmanager
def exclusively(name):
    """The rig's folder, held against other test processes."""
    (CACHE / name).mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield CACHE / name


@contextmanager
def shared_rig(name, env=None):
    """Run `tests/rigs/<name>.sh up`, and yield the variables that it exports. Its last user takes it down."""

    def script(verb, folder):
        command = [SCRIPTS / f"{name}.sh", verb, folder]
        return subprocess.run(command, env=os.environ | (env or {}), capture_output=True, text=True)

    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.users", "w") as users:
        with exclusively(name) as folder:
            started = script("up", folder)
            if started.returncode:
                unavailable(f"the {name} rig did not start: {started.stderr[-500:]}")
            fcntl.flock(users, fcntl.LOCK_SH)
        try:
            yield dict(word.split("=", 1) for word in shlex.split(started.stdout) if "=" in word)
        finally:
            with exclusively(name) as folder:
                try:
                    fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    fcntl.flock(users, fcntl.LOCK_UN)
                else:
                    script("down", folder)
                    fcntl.flock(users, fcntl.LOCK_UN)
