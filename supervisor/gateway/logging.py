"""The gateway's log: standard error, for a terminal or the journal, and a rotating file for `clawherd logs`."""

import logging
import os
import re
import select
import sys
import traceback
from contextlib import suppress
from io import FileIO
from pathlib import Path

import msgspec

from supervisor.base.logs.record import LogLine
from supervisor.base.logs.secrets import SECRETS
from supervisor.base.output import printable
from supervisor.config.loading.logging_checks import compile_pattern
from supervisor.config.schema.gateway import LoggingConfig

MAX_FILE_BYTES = 10 * 1024 * 1024
MAX_MESSAGE_CHARS = 32 * 1024
_LEVELS = {"silent": 60, "fatal": 50, "error": 40, "warn": 30, "info": 20, "debug": 10, "trace": 10}
_SYSLOG_PRIORITIES = {"critical": 2, "error": 3, "warning": 4, "info": 6, "debug": 7}


def start_logging(file: Path, *, verbose: bool) -> None:
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging.basicConfig(handlers=[_Handler(file, verbose)], force=True)
    logging.captureWarnings(True)
    for library in ("httpx2", "httpcore2", "urllib3", "docker"):
        logging.getLogger(library).setLevel(logging.WARNING)


def configure_logging(config: LoggingConfig) -> None:
    for handler in logging.root.handlers:
        if isinstance(handler, _Handler):
            logging.root.setLevel(logging.DEBUG if handler.verbose else _LEVELS[config.level])
            handler.redactions = [compile_pattern(pattern) for pattern in config.redact_patterns]


class _Handler(logging.Handler):
    """Masks each record once for both places. A full disk or a stalled pipe loses the line and nothing else."""

    def __init__(self, file: Path, verbose: bool) -> None:
        super().__init__()
        self.verbose = verbose
        self.redactions: list[re.Pattern[str]] = []
        self._path = file
        self._file = _open(file)
        self._stderr_ready = select.poll()
        self._stderr_ready.register(sys.stderr, select.POLLOUT)
        stderr = os.fstat(sys.stderr.fileno())
        self._to_journal = os.environ.get("JOURNAL_STREAM") == f"{stderr.st_dev}:{stderr.st_ino}"

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.exc_info:
            message += "\n" + "".join(traceback.format_exception(*record.exc_info)).rstrip()
        for pattern in self.redactions:
            message = pattern.sub("***", message)
        message = printable(SECRETS.mask(message)[:MAX_MESSAGE_CHARS]).encode(errors="replace").decode()
        line = LogLine(record.created, record.levelname.lower(), record.name.removeprefix("supervisor."), message)
        with suppress(OSError):
            self._show(self._for_stderr(line).encode())
        with suppress(OSError):
            self._append(line)

    def _show(self, data: bytes) -> None:
        """Never wait: a pager or a paused terminal would hold up every turn. Others share the descriptor's flags."""
        while data and self._stderr_ready.poll(0):
            data = data[os.write(sys.stderr.fileno(), data[: select.PIPE_BUF]) :]

    def _for_stderr(self, line: LogLine) -> str:
        if not self._to_journal:
            return f"{line}\n"
        prefix = f"<{_SYSLOG_PRIORITIES.get(line.level, 6)}>[{line.topic}]"
        return "".join(f"{prefix} {part}\n" for part in line.message.split("\n"))

    def _append(self, line: LogLine) -> None:
        status = os.fstat(self._file.fileno())
        if status.st_size > MAX_FILE_BYTES or not status.st_nlink:  # or its owner has deleted it, to make room
            with suppress(FileNotFoundError):
                self._path.replace(f"{self._path}.1")
            self._file, old = _open(self._path), self._file
            old.close()
        self._file.write(msgspec.json.encode(line) + b"\n")


def _open(file: Path) -> FileIO:
    file.parent.mkdir(exist_ok=True)
    return file.open("ab", buffering=0)
