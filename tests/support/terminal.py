"""`clawherd` at a terminal, and the processes that it has left."""

from contextlib import contextmanager

import pexpect
import psutil

from tests.support.gateway import CLAWHERD, TIMEOUT


@contextmanager
def at_terminal(home, *args):
    environment = home.env | {"TERM": "xterm"}
    child = pexpect.spawn(
        CLAWHERD, list(args), env=environment, cwd=home.path, encoding="utf-8", timeout=TIMEOUT, dimensions=(40, 160)
    )
    try:
        yield child
    finally:
        child.close(force=True)


def exit_status(child):
    child.expect(pexpect.EOF)
    assert "Traceback" not in child.before
    return child.wait()


def descendants(pid):
    return [process.pid for process in psutil.Process(pid).children(recursive=True)]
