"""Making many new files durable at once."""

import ctypes
import os
from collections.abc import Iterable
from pathlib import Path


def sync_disks_of(paths: Iterable[Path]) -> None:
    """Wait for the file systems that hold `paths`. `os.sync` would wait for every one, even a share that hangs."""
    for path in {os.stat(path).st_dev: path for path in paths if os.path.exists(path)}.values():
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(path))
        finally:
            os.close(descriptor)
