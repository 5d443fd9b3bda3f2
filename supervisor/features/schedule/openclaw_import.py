"""Takes over OpenClaw's jobs, each once, and leaves its files as they are."""

import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from supervisor.base.errors import UserError
from supervisor.base.foreign_database import foreign_database, has_table
from supervisor.config.features.schedule_paths import openclaw_database, openclaw_file
from supervisor.config.settings import Settings
from supervisor.features.schedule.editing import plan, read_job
from supervisor.features.schedule.jobs import At, Job
from supervisor.features.schedule.spellings import Fields, normalized
from supervisor.features.schedule.store import Store
from supervisor.features.schedule.times import next_time

_SOURCE = "source"  # noted beside the jobs' ids


def import_jobs(store: Store, settings: Settings, now_ms: int) -> None:
    """What cannot be taken over is left for `Store.import_problems`."""
    seen, database, file = store.imported(), openclaw_database(settings.paths), openclaw_file(settings)
    # `cron.store` may name a file that an agent can write, so that one is trusted only at the first look.
    sources = [database] if seen and settings.config.cron.store else [database, file]
    try:
        # Reading the database means copying it, so that is done only when it has changed.
        if (version := _version(sources)) in seen and not seen.get(_SOURCE):
            return
        found = _from_database(database) if database.exists() else []
        if not found and file in sources and file.exists():
            found = list(_from_file(file))
    except (OSError, sqlite3.Error, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        names = " or ".join(str(source) for source in sources if source.exists())
        store.note_import(_SOURCE, f"OpenClaw's jobs in {names} cannot be read: {error}")
        return
    store.note_import(_SOURCE, None)
    store.note_import(version, None)
    for fields in found:
        if (job_id := str(fields.get("id") or fields.get("jobId"))) not in seen:
            store.note_import(job_id, _take_over(store, job_id, fields, settings, now_ms))


def _version(sources: list[Path]) -> str:
    parts = [part.stat() for source in sources for part in (source, Path(f"{source}-wal")) if part.exists()]
    return " ".join([_SOURCE, "at", *(f"{part.st_size}@{part.st_mtime_ns}" for part in parts)])


def _from_database(path: Path) -> list[Fields]:
    with foreign_database(path) as db:
        if not has_table(db, "cron_jobs"):
            return []
        rows = db.execute("SELECT job_json, state_json, enabled FROM cron_jobs").fetchall()
    return [json.loads(job) | {"state": json.loads(state), "enabled": bool(enabled)} for job, state, enabled in rows]


def _from_file(path: Path) -> Iterator[Fields]:
    states_file = path.with_name(f"{path.stem}-state.json")
    states = _read_json(states_file)["jobs"] if states_file.exists() else {}
    content = _read_json(path)
    for fields in content if isinstance(content, list) else content["jobs"]:
        yield fields | {"state": states.get(fields.get("id"), {}).get("state") or fields.get("state")}


def _read_json(path: Path) -> Any:
    text = path.read_text("utf-8-sig")
    try:
        return json.loads(text)
    except ValueError:
        import json5

        return json5.loads(text)


def _take_over(store: Store, job_id: str, fields: Fields, settings: Settings, now_ms: int) -> str | None:
    try:
        store.add(_converted(job_id, fields, settings, now_ms))
    except (UserError, ValueError, TypeError, AttributeError) as error:
        if fields.get("enabled", True):
            name = str(fields.get("name"))[:80]
            return f"OpenClaw's job {name!r} does not run: {error}. `clawherd cron rm {job_id}` ends this warning"
    return None


def _converted(job_id: str, fields: Fields, settings: Settings, now_ms: int) -> Job:
    # Lone surrogates, which JavaScript leaves when it cuts a string, could not be stored.
    fields = json.loads(json.dumps(fields, ensure_ascii=False).encode(errors="replace"))
    state, created = fields.get("state") or {}, int(fields.get("createdAtMs") or now_ms)
    fields = normalized(fields)
    zone_name = "UTC" if "at" in fields.get("schedule", {}) else None
    job = read_job(fields, zone_name, created)
    job = msgspec.convert(msgspec.to_builtins(job) | {"id": job_id}, Job)
    job.agent_id = job.agent_id and job.agent_id.strip().lower()
    last, pending = state.get("lastRunAtMs"), state.get("nextRunAtMs")
    if isinstance(job.schedule, At) and last and not pending and last >= (next_time(job.schedule, 0) or 0):
        job.enabled = False
    job.state.last_run_at_ms = job.state.fired_at_ms = int(last) if last else None
    plan(job, settings, now_ms)
    if job.enabled and pending and pending <= now_ms:  # It came due while neither gateway ran.
        job.state.next_run_at_ms = int(pending)
    return job
