"""The disk, the clock and the Docker engine of one household. Nothing here touches the machine's own."""

import errno
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support.gateway import eventually, is_gone
from tests.support.rigs import SCRIPTS, exclusively

DISK_MIB = 64
_LAUNCHER = f"""#!{sys.executable}
import sys
from supervisor.cli.main import main
from supervisor.gateway.processes import environment
environment._PASSED |= {{"LD_PRELOAD"}}
sys.exit(main())
"""


class Disk:
    """A small tmpfs. The process must have a mount namespace of its own."""

    def __init__(self, path):
        self.path = path
        path.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_MIB}m", "tmpfs", path], check=True)

    def close(self):
        subprocess.run(["umount", "--lazy", self.path], check=True)

    @contextmanager
    def full(self):
        with open(filler := self.path / "filler", "wb", buffering=0) as file:
            try:
                for _ in range(DISK_MIB + 1):
                    file.write(bytes(1 << 20))
            except OSError as error:
                assert error.errno == errno.ENOSPC
            else:
                raise AssertionError(f"{self.path} is not the small disk")
        try:
            yield
        finally:
            filler.unlink()


class Clock:
    """The wall clock of a gateway that is started through `launcher`, with `env`."""

    def __init__(self, folder):
        self._offset, library, self.launcher = folder / "offset", folder / "clock.so", folder / "clawherd"
        self._offset.write_bytes(bytes(8))
        source = Path(__file__).with_name("clock.c")
        subprocess.run(["cc", "-shared", "-fPIC", f'-DOFFSET_FILE="{self._offset}"', "-o", library, source], check=True)
        self.launcher.write_text(_LAUNCHER)
        self.launcher.chmod(0o755)
        self.env = {"LD_PRELOAD": str(library)}

    def set_ahead(self, seconds):
        with self._offset.open("r+b") as file:
            file.write(seconds.to_bytes(8, sys.byteorder, signed=True))


class Engine:
    """Not the engine that other tests share. It starts in our mount namespace, and so sees the `Disk`."""

    def __init__(self, folder):
        self._folder = folder
        self.env = {"DOCKER_HOST": f"unix://{folder}/docker.sock"}

    @classmethod
    @contextmanager
    def running(cls):
        with exclusively("docker-faults") as folder:
            engine = cls(folder)
            engine._script("down")  # one that a killed run left, in another namespace
            try:
                engine._script("up")
                yield engine
            finally:
                engine._script("down")

    @contextmanager
    def stopped(self):
        daemon = psutil.Process(int((self._folder / "pid").read_text()))
        daemon.terminate()
        try:
            eventually(lambda: is_gone(daemon.pid), "Docker to stop")
            yield
        finally:
            self._script("up")

    def _script(self, verb):
        subprocess.run([SCRIPTS / "docker.sh", verb, self._folder], check=True, stdout=subprocess.DEVNULL)
