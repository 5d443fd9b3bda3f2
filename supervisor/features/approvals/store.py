"""`exec-approvals.json`, in OpenClaw's format: the host's own limits on commands, and each agent's allow list."""

import fcntl
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import msgspec

from agentproc.shared.disk import replace_file
from supervisor.base.errors import UserError
from supervisor.config.ids import DEFAULT_AGENT
from supervisor.config.paths import Paths
from supervisor.config.policy.overlay import overlay
from supervisor.config.schema.tools import ExecAsk, ExecSecurity

EVERY_AGENT = "*"


class AllowlistEntry(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    pattern: str  # a program's name or path, with `*`, `**` and `?`
    arg_pattern: str | None = None  # a regular expression for its arguments

    def __str__(self) -> str:
        return f"{self.pattern} (some arguments)" if self.arg_pattern else self.pattern


class HostRules(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    security: ExecSecurity | None = None
    ask: ExecAsk | None = None
    ask_fallback: ExecSecurity | None = None
    allowlist: tuple[AllowlistEntry | str, ...] = ()

    @property
    def entries(self) -> list[AllowlistEntry]:
        return [AllowlistEntry(entry) if isinstance(entry, str) else entry for entry in self.allowlist]


class ApprovalsFile(msgspec.Struct, frozen=True):
    version: Literal[1] = 1
    defaults: HostRules = HostRules()
    agents: dict[str, HostRules] = {}

    def rules_for(self, agent_id: str) -> HostRules:
        layers = [self.agents[name] for name in (EVERY_AGENT, *_names_of(agent_id)) if name in self.agents]
        allowlist = tuple(entry for layer in layers for entry in layer.allowlist)
        return overlay(self.defaults, *layers, HostRules(allowlist=allowlist))


def _names_of(agent_id: str) -> tuple[str, ...]:
    """Older files call the agent `main` by the name `default`."""
    return ("default", agent_id) if agent_id == DEFAULT_AGENT else (agent_id,)


def store_path(paths: Paths) -> Path:
    return paths.state / "exec-approvals.json"


def read_store(paths: Paths) -> ApprovalsFile:
    """The file as it is now. One that cannot be read raises `UserError`, since it may hold a restriction."""
    path = store_path(paths)
    try:
        status = path.stat()
    except FileNotFoundError:
        return ApprovalsFile()
    return _read_version(path, status.st_ino, status.st_ctime_ns, status.st_size)


@lru_cache(maxsize=1)
def _read_version(path: Path, *_version: int) -> ApprovalsFile:
    return _checked(_document(path), path)


def add_entries(paths: Paths, agent_id: str, entries: Iterable[AllowlistEntry], **notes: str) -> int:
    """Return how many were new. `notes` are stored with each."""
    with _editing(paths) as document:
        allowlist = document.setdefault("agents", {}).setdefault(agent_id, {}).setdefault("allowlist", [])
        known = msgspec.convert({"allowlist": allowlist}, HostRules).entries
        new = [entry for entry in dict.fromkeys(entries) if entry not in known]
        allowlist += [{"id": str(uuid.uuid4()), **msgspec.to_builtins(entry), **notes} for entry in new]
    return len(new)


def remove_entries(paths: Paths, agent_id: str, pattern: str) -> int:
    with _editing(paths) as document:
        removed = 0
        for name in _names_of(agent_id):
            allowlist = document.get("agents", {}).get(name, {}).get("allowlist", [])
            kept = [item for item in allowlist if (item if isinstance(item, str) else item["pattern"]) != pattern]
            removed += len(allowlist) - len(kept)
            allowlist[:] = kept
    return removed


def replace_store(paths: Paths, document: Any, source: Path | str) -> None:
    _checked(document, source)
    with _locked(paths):
        _write(paths, document)


@contextmanager
def _editing(paths: Paths) -> Iterator[dict[str, Any]]:
    """The file as plain data, so that the fields which only OpenClaw knows are kept."""
    with _locked(paths):
        path = store_path(paths)
        document = _document(path) if path.exists() else {}
        _checked(document, path)
        yield document
        _write(paths, document)


@contextmanager
def _locked(paths: Paths) -> Iterator[None]:
    paths.own.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(paths.own / "exec-approvals.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _write(paths: Paths, document: dict[str, Any]) -> None:
    data = msgspec.json.format(msgspec.json.encode({"version": 1, **document}))
    replace_file(Path(os.path.realpath(store_path(paths))), data + b"\n")


def _document(path: Path) -> Any:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"))
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise UserError(f"{path} cannot be read ({error}); mend it, or replace it with `approvals set`") from None


def _checked(document: Any, source: Path | str) -> ApprovalsFile:
    try:
        return msgspec.convert(document, ApprovalsFile)
    except msgspec.ValidationError as error:
        raise UserError(f"{source} is not a valid approvals file: {error}") from None
