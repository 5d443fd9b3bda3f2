"""The gateway's log: standard error, for a terminal or the journal, and a rotating file for `clawherd logs`."""

import logging
import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import msgspec

from supervisor.cli.output import printable
from supervisor.logs.record import LogLine
from supervisor.logs.secrets import SECRETS

MAX_FILE_BYTES = 10 * 1024 * 1024
_SYSLOG_PRIORITIES = {"critical": 2, "error": 3, "warning": 4, "info": 6, "debug": 7}


def start_logging(file: Path, *, verbose: bool) -> None:
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging.basicConfig(level=logging.DEBUG if verbose else logging.INFO, handlers=[_Handler(file)], force=True)
    logging.captureWarnings(True)
    for library in ("httpx2", "httpcore2", "urllib3", "docker"):
        logging.getLogger(library).setLevel(logging.WARNING)


class _Handler(logging.Handler):
    """Masks each record once for both places. A full disk or a closed pipe loses the line and nothing else."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        file.parent.mkdir(exist_ok=True)
        self._path = file
        self._file = file.open("ab", buffering=0)
        stderr = os.fstat(sys.stderr.fileno())
        self._to_journal = os.environ.get("JOURNAL_STREAM") == f"{stderr.st_dev}:{stderr.st_ino}"

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.exc_info:
            message += "\n" + "".join(traceback.format_exception(*record.exc_info)).rstrip()
        message = printable(SECRETS.mask(message)).encode(errors="replace").decode()
        line = LogLine(record.created, record.levelname.lower(), record.name.removeprefix("supervisor."), message)
        with suppress(OSError):
            os.write(sys.stderr.fileno(), self._for_stderr(line).encode())
        with suppress(OSError):
            self._append(line)

    def _for_stderr(self, line: LogLine) -> str:
        if not self._to_journal:
            return f"{line}\n"
        prefix = f"<{_SYSLOG_PRIORITIES.get(line.level, 6)}>[{line.topic}]"
        return "".join(f"{prefix} {part}\n" for part in line.message.split("\n"))

    def _append(self, line: LogLine) -> None:
        self._file.write(msgspec.json.encode(line) + b"\n")
        if self._file.tell() > MAX_FILE_BYTES:
            self._path.replace(f"{self._path}.1")
            self._file, full = self._path.open("ab", buffering=0), self._file
            full.close()
