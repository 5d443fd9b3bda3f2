"""The gateway's log: standard error, for a terminal or the journal, and a rotating file for `clawherd logs`."""

import logging
import os
import re
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import msgspec

from supervisor.cli.output import printable
from supervisor.config.schema.gateway import LoggingConfig
from supervisor.logs.checks import compile_pattern
from supervisor.logs.record import LogLine
from supervisor.logs.secrets import SECRETS

MAX_FILE_BYTES = 10 * 1024 * 1024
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
    """Masks each record once for both places. A full disk or a closed pipe loses the line and nothing else."""

    def __init__(self, file: Path, verbose: bool) -> None:
        super().__init__()
        self.verbose = verbose
        self.redactions: list[re.Pattern[str]] = []
        file.parent.mkdir(exist_ok=True)
        self._path = file
        self._file = file.open("ab", buffering=0)
        stderr = os.fstat(sys.stderr.fileno())
        self._to_journal = os.environ.get("JOURNAL_STREAM") == f"{stderr.st_dev}:{stderr.st_ino}"

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.exc_info:
            message += "\n" + "".join(traceback.format_exception(*record.exc_info)).rstrip()
        for pattern in self.redactions:
            message = pattern.sub("***", message)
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
