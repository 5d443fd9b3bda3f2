"""Room that is held back on the state's disk, and given up when it is needed."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO


class Reserve:
    """It is a file without a name, so no backup has it and it ends with the gateway. Its methods block."""

    def __init__(self, folder: Path) -> None:
        self.bytes = 0
        self._folder = folder
        self._file: IO[bytes] | None = None

    def fill(self, size: int) -> None:
        """A failure leaves it as it was."""
        with suppress(OSError):
            self._file = self._file or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            os.posix_fallocate(self._file.fileno(), 0, size)
            self.bytes = size

    def release_half(self) -> None:
        if self._file:
            with suppress(OSError):
                os.ftruncate(self._file.fileno(), self.bytes // 2)
                self.bytes //= 2
