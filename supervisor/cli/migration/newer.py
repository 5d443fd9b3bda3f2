"""What OpenClaw 2026.9 keeps in SQLite, as the files that 2026.6 and clawherd read."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import zstandard

from agentproc.protocol.turns import UserInput
from agentproc.shared.preface import preface
from supervisor.base.errors import UserError
from supervisor.base.foreign_database import foreign_database, has_table
from supervisor.config.features.schedule_paths import openclaw_database
from supervisor.config.ids import DEFAULT_AGENT
from supervisor.config.paths import Paths
from supervisor.features.adoption.rows import Rows
from supervisor.gateway.openclaw_state import AGENT_DATABASE

File = tuple[Path, bytes]

_SAFE_NAME = re.compile(r"\w[\w.-]*")
# Those that OpenClaw makes for its own features. They would spend tokens here for nothing.
_OWN_JOBS = ("heartbeat:", "skill-collection-review:", "memory-core:", "openclaw-backup")
_AFTER_RESET = "The conversation was reset. Nothing from before is known."


class NewerState:
    def __init__(self, paths: Paths, agent_dirs: dict[str, Path], workspaces: dict[str, str]) -> None:
        self._paths = paths
        self._agent_dirs = agent_dirs
        self._workspaces = workspaces

    def rows(self, agent: str) -> Rows:
        for database in self._agent_database(agent):
            return self._rows(agent, database)
        return {}

    def files(self) -> Iterator[File]:
        state = self._paths.state
        with foreign_database(openclaw_database(self._paths)) as database:
            yield from self._pairings(database)
            for row in _select(database, "exec_approvals_config"):
                yield state / "exec-approvals.json", row["raw_json"].encode()
            yield from self._schedules(database)
        for agent, folder in (self._agent_dirs | {DEFAULT_AGENT: self._paths.agent_dir(DEFAULT_AGENT)}).items():
            if profiles := self.profiles(agent):
                yield folder / "auth-profiles.json", _encoded({"version": 1, "profiles": profiles})
        for agent in self._agent_dirs:
            for database in self._agent_database(agent):
                yield from self._conversations(agent, database)

    def profiles(self, agent: str) -> dict[str, Any]:
        """The shared ones go to `main`, from which every agent inherits."""
        stores: list[str] = []
        if agent == DEFAULT_AGENT:
            with foreign_database(openclaw_database(self._paths)) as database:
                shared = _select(database, "config_machine_state", "state_key = ?", "authProfiles.store")
                stores += (row["value_json"] for row in shared)
        for database in self._agent_database(agent):
            stores += (row["store_json"] for row in _select(database, "auth_profile_store", "store_key = 'primary'"))
        return {name: profile for store in stores for name, profile in json.loads(store).get("profiles", {}).items()}

    def _agent_database(self, agent: str) -> Iterator[sqlite3.Connection]:
        """One or none."""
        if (path := self._agent_dirs.get(agent, self._paths.agent_dir(agent)) / AGENT_DATABASE).is_file():
            with foreign_database(path) as database:
                yield database

    def _pairings(self, database: sqlite3.Connection) -> Iterator[File]:
        approved = defaultdict(list)
        for row in _select(database, "channel_pairing_allow_entries"):
            approved[_safe(f"{row['channel_key']}-{row['account_id']}-allowFrom.json")].append(row["entry"])
        for name, senders in approved.items():
            yield self._paths.state / "credentials" / name, _encoded({"version": 1, "allowFrom": senders})

    def _schedules(self, database: sqlite3.Connection) -> Iterator[File]:
        """A heartbeat is a job there, and its checklist is that job's notes."""
        if jobs := list(owners_jobs(database)):
            yield self._paths.state / "cron" / "jobs.json", _encoded({"version": 1, "jobs": jobs})
        job_ids = {row["declaration_key"]: row["job_id"] for row in _select(database, "cron_jobs")}
        for agent, workspace in self._workspaces.items():
            for notes in _select(database, "cron_job_scratch", "job_id = ?", job_ids.get(f"heartbeat:{agent}", "")):
                if notes["content"]:
                    yield Path(workspace, "HEARTBEAT.md"), notes["content"].encode()

    def _rows(self, agent: str, database: sqlite3.Connection) -> Rows:
        rows = {}
        for node in _select(database, "session_nodes"):
            if row := json.loads(node["entry_json"]):  # An empty one stands for a session that was deleted.
                file = self._paths.sessions(agent) / _safe(f"{node['current_session_id']}.jsonl")
                rows[node["session_key"]] = row | {"sessionId": file.stem, "sessionFile": str(file)}
        return rows

    def _conversations(self, agent: str, database: sqlite3.Connection) -> Iterator[File]:
        folder, rows = self._paths.sessions(agent), self._rows(agent, database)
        current = {row["sessionId"] for row in rows.values()}
        for window in _select(database, "session_windows"):
            session_id = _safe(window["session_id"])
            name = f"{session_id}.jsonl" if session_id in current else f"{session_id}.jsonl.imported"
            if lines := [_older_line(event) + b"\n" for event in _events(database, session_id, folder)]:
                yield folder / name, b"".join(lines)
        if rows:
            yield folder / "sessions.json", _encoded(rows)


def _events(database: sqlite3.Connection, session_id: str, folder: Path) -> Iterator[bytes]:
    """A long event is compressed, and so is the whole of a conversation that has lain unused."""
    for cold in _select(database, "session_transcript_cold_archives", "session_id = ?", session_id):
        packed = cold["archive_blob"] or (folder / "cold" / _safe(cold["archive_name"])).read_bytes()
        records = map(json.loads, _unpacked(packed).splitlines())
        yield from (record["row"]["event_json"].encode() for record in records if record["kind"] == "event")
    for row in _select(database, "transcript_events", "session_id = ? ORDER BY seq", session_id):
        yield row["event_json"].encode() if row["event_json"] else _unpacked(row["event_zstd"])


def _older_line(event: bytes) -> bytes:
    """2026.9 marks a reset inside the transcript. A compaction hides what came before in the same way."""
    entry = json.loads(event)
    if entry.get("type") == "reset":
        first_kept = entry.get("firstKeptEntryId") or entry["id"]
        entry |= {"type": "compaction", "summary": _AFTER_RESET, "firstKeptEntryId": first_kept, "tokensBefore": 0}
    elif entry.get("type") == "session":
        entry["version"] = 3
    elif sender := _sender(message := entry.get("message") or {}):
        message["preface"] = preface(UserInput("", "", received_ms=int(message.get("timestamp") or 0), sender=sender))
    elif b"\n" not in event:
        return event
    return json.dumps(entry, separators=(",", ":")).encode()


def _sender(message: dict[str, Any]) -> str | None:
    """2026.9 keeps it beside the text, where a model would not see who in a group said what."""
    facts = message.get("__openclaw") or {}
    if message.get("role") != "user" or not (known_as := facts.get("senderId")):
        return None
    return f"{name} ({known_as})" if (name := facts.get("senderName")) else str(known_as)


def owners_jobs(database: sqlite3.Connection) -> Iterator[dict[str, Any]]:
    """Of either version."""
    for row in _select(database, "cron_jobs"):
        if not (job := json.loads(row["job_json"])).get("declarationKey", "").startswith(_OWN_JOBS):
            yield job | {"state": json.loads(row["state_json"]), "enabled": bool(row["enabled"])}


def _select(database: sqlite3.Connection, table: str, where: str = "1", *values: str) -> Iterator[sqlite3.Row]:
    """OpenClaw makes some tables only when it first needs them."""
    database.row_factory = sqlite3.Row
    return database.execute(f"SELECT * FROM {table} WHERE {where}", values) if has_table(database, table) else iter(())


def _unpacked(data: bytes) -> bytes:
    return zstandard.ZstdDecompressor().decompressobj().decompress(data)


def _safe(name: str) -> str:
    if not _SAFE_NAME.fullmatch(name):
        raise UserError(f"OpenClaw's database holds {name[:100]!r}, which cannot name a file")
    return name


def _encoded(value: object) -> bytes:
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    return text.encode(errors="replace")  # JavaScript leaves lone surrogates where it cuts a string.
