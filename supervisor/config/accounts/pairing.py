"""Pairing: a stranger gets a code, and the owner approves it. The files are OpenClaw's, in `credentials/`."""

import fcntl
import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TypeVar

import msgspec

from agentproc.shared.disk import replace_file
from supervisor.base.chat_events import Person
from supervisor.base.errors import UserError
from supervisor.base.stored import Versioned, load_stored
from supervisor.config.paths import Paths
from supervisor.config.routing import ids

log = logging.getLogger("channels")

LIFETIME = timedelta(hours=1)
MAX_PENDING = 50  # for one account
_DENIED_FOR = timedelta(days=1)
_ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"
_CODE_LENGTH = 8

T = TypeVar("T")


class PairingRequest(msgspec.Struct, rename="camel"):
    id: str
    code: str
    created_at: datetime
    last_seen_at: datetime | None = None
    meta: dict[str, str] = {}

    @property
    def account_id(self) -> str:
        return ids.account_id(self.meta.get("accountId"))


class _Pending(msgspec.Struct):
    version: int = 1
    requests: list[PairingRequest] = []


class _Denied(Versioned):
    until: dict[str, datetime] = {}  # by sender


class _Approved(msgspec.Struct, rename="camel"):
    version: int = 1
    allow_from: list[str | int] = []


class Pairing:
    """One channel's files. Its methods block."""

    def __init__(self, paths: Paths, channel: str) -> None:
        self._folder = paths.state / "credentials"
        self._channel = channel
        self._pending_file = self._folder / f"{channel}-pairing.json"
        self._denied_file = paths.own / f"{channel}-denied.json"

    def approval_files(self, account_id: str) -> list[Path]:
        """The one that is written, then the one from before there were several accounts."""
        older = [f"{self._channel}-allowFrom.json"] if account_id == ids.DEFAULT_ACCOUNT else []
        return [self._folder / name for name in (f"{self._channel}-{account_id}-allowFrom.json", *older)]

    def approved(self, account_id: str) -> list[str | int]:
        found: list[str | int] = []
        for file in self.approval_files(account_id):
            try:
                found += _read(file, _Approved).allow_from
            except UserError as error:
                log.error("%s", error)
        return [entry for entry in found if str(entry).strip() != ids.ANY]

    def pending(self) -> list[PairingRequest]:
        """One from the future was made under a wrong clock, and would otherwise hold its place until then."""
        now, requests = datetime.now(UTC), _read(self._pending_file, _Pending).requests
        return [each for each in requests if abs(now - each.created_at.astimezone()) < LIFETIME]

    def request(self, account_id: str, sender: Person) -> str | None:
        """A new code, or None if the sender has one or was denied. If too many wait, the oldest request gives way."""
        with self._locked():
            pending = self.pending()
            here = [each for each in pending if each.account_id == account_id]
            if any(each.id == sender.id for each in here) or sender.id in self._denied():
                return None
            if len(here) >= MAX_PENDING:
                pending.remove(here[0])
            code = "".join(secrets.choice(_ALPHABET) for _ in range(_CODE_LENGTH))
            meta = {"accountId": account_id, "name": sender.name, "username": sender.username}
            now = datetime.now(UTC)
            pending.append(PairingRequest(sender.id, code, now, now, {k: v[:100] for k, v in meta.items() if v}))
            _write(self._pending_file, _Pending(requests=pending))
            return code

    def approve(self, request: PairingRequest) -> None:
        self.admit(request.account_id, request.id)

    def admit(self, account_id: str, sender_id: str) -> None:
        """Let a sender in, whether or not they have asked."""
        with self._locked():
            file = self.approval_files(account_id)[0]
            _write(file, _Approved(allow_from=list(dict.fromkeys([*_read(file, _Approved).allow_from, sender_id]))))
            self._drop_requests(account_id, sender_id)

    def deny(self, request: PairingRequest) -> None:
        with self._locked():
            self._denied_file.parent.mkdir(0o700, exist_ok=True)
            _write(self._denied_file, _Denied(1, self._denied() | {request.id: datetime.now(UTC) + _DENIED_FOR}))
            self._drop_requests(request.account_id, request.id)

    def withdraw(self, sender_id: str) -> None:
        """Take back a sender's pairing with every account."""
        with self._locked():
            for file in self._folder.glob(f"{self._channel}-*allowFrom.json"):
                approved = _read(file, _Approved).allow_from
                kept = [each for each in approved if not ids.names_person([each], self._channel, sender_id)]
                if kept != approved:
                    _write(file, _Approved(allow_from=kept))

    def _drop_requests(self, account_id: str, sender_id: str) -> None:
        pending = self.pending()
        kept = [each for each in pending if (each.account_id, each.id) != (account_id, sender_id)]
        if kept != pending:
            _write(self._pending_file, _Pending(requests=kept))

    def _denied(self) -> dict[str, datetime]:
        now = datetime.now(UTC)
        return {
            sender: until for sender, until in load_stored(self._denied_file, _Denied(1)).until.items() if until > now
        }

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        folder = os.open(self._folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)


def _read(file: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(file.read_text("utf-8-sig"), type=kind)
    except FileNotFoundError:
        return kind()
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise UserError(f"cannot read {file}: {error}; fix or remove it") from None


def _write(file: Path, content: msgspec.Struct) -> None:
    replace_file(file, msgspec.json.format(msgspec.json.encode(content)) + b"\n")
