"""When a session is reset, and when sessions and archives are deleted."""

import os
import re
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from agentproc.protocol.sessions import ResetPolicy, Retention
from agentproc.sessions.index import SessionIndex
from agentproc.stored import epoch_ms

# Sessions that served one request, task or job, and that nobody can write to again.
# An isolated job's is reset for each run. OpenClaw kept each run under a key of its own.
_ONE_OFF = re.compile(r"agent:[^:]+:((openai|cron|hook):[0-9a-f-]{32,36}|subagent:.+|cron:.+:run:.+)")
_MAIN = re.compile(r"agent:[^:]+:(main|global)|global")
_ONE_OFF_SECONDS = 30 * 86_400
# Webhooks and HTTP calls with no session can come by the thousand. Older ones leave the index, which is in memory.
_SINGLE_CALL = re.compile(r"agent:[^:]+:(openai|hook):[0-9a-f-]{36}")
SINGLE_CALLS_LISTED = 1000
_ONE_OFF_FOLDER = "one-off"
_ARCHIVE = re.compile(r".+\.jsonl\.(reset|deleted)\..+")


def reset_is_due(policy: ResetPolicy, started_ms: int, last_input_ms: int, now_ms: int) -> bool:
    """Daily and idle resets. The agent's local time is its owner's."""
    if policy.background:
        return False
    if policy.idle_minutes and now_ms - last_input_ms > policy.idle_minutes * 60_000:
        return True
    if policy.at_hour is None:
        return False
    # Arithmetic on these is by the wall clock, so the hour holds on the days when clocks change.
    now = datetime.fromtimestamp(now_ms / 1000)
    boundary = now.replace(hour=policy.at_hour, minute=0, second=0, microsecond=0, fold=0)
    if boundary.timestamp() * 1000 > now_ms:
        boundary -= timedelta(days=1)
    return started_ms < boundary.timestamp() * 1000


def expired_sessions(index: SessionIndex, retention: Retention, now: float) -> dict[str, Path | None]:
    """By key, each with its transcript unless a session that stays has the same. A main session never expires."""
    every = {key: row for key in list(index.rows) if (row := index.get(key))}
    rows = [(key, row) for key, row in every.items() if not _MAIN.fullmatch(key)]
    rows.sort(key=lambda pair: epoch_ms(pair[1].get("updatedAt")), reverse=True)
    expired = {}
    for position, (key, row) in enumerate(rows, 1):
        keep_seconds = retention.session_seconds or (_ONE_OFF_SECONDS if _ONE_OFF.fullmatch(key) else None)
        updated = epoch_ms(row.get("updatedAt")) / 1000
        is_old = keep_seconds and updated and now - updated > keep_seconds
        if is_old or (retention.max_sessions and position > retention.max_sessions):
            expired[key] = index.transcript(row)
    # OpenClaw gives one transcript several keys: an older spelling of a key, or a job and its latest run.
    kept = {index.transcript(row) for key, row in every.items() if key not in expired} if expired else set()
    return {key: None if path in kept else path for key, path in expired.items()}


def older_single_calls(index: SessionIndex) -> list[str]:
    return list(filter(_SINGLE_CALL.fullmatch, index.rows))[:-SINGLE_CALLS_LISTED]


def archive_one_off(transcript: Path) -> None:
    """Move it to where no index finds it again."""
    (folder := transcript.with_name(_ONE_OFF_FOLDER)).mkdir(mode=0o700, exist_ok=True)
    with suppress(FileNotFoundError):
        transcript.rename(folder / transcript.name)


def delete_expired_one_offs(folder: Path, retention: Retention, now: float) -> None:
    with suppress(FileNotFoundError), os.scandir(folder / _ONE_OFF_FOLDER) as entries:
        for entry in entries:
            if now - entry.stat(follow_symlinks=False).st_mtime > (retention.session_seconds or _ONE_OFF_SECONDS):
                os.unlink(entry)


def delete_expired_archives(folder: Path, retention: Retention, now: float) -> None:
    """The oldest go first. An archive's age counts from the reset, whose renaming set its change time."""
    files = [(entry, entry.stat(follow_symlinks=False)) for entry in os.scandir(folder)]
    excess = sum(status.st_size for _, status in files) - retention.max_bytes
    for entry, status in sorted(files, key=lambda pair: pair[1].st_mtime):
        is_old = retention.archive_seconds and now - status.st_ctime > retention.archive_seconds
        if _ARCHIVE.fullmatch(entry.name) and (is_old or excess > 0):
            with suppress(FileNotFoundError):
                os.unlink(entry)
            excess -= status.st_size
