"""Takes over OpenClaw's jobs, each once, and leaves its files as they are."""

import json
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import msgspec

from supervisor.config.settings import Settings
from supervisor.errors import UserError
from supervisor.schedule.editing import Fields, plan, read_job
from supervisor.schedule.jobs import At, Job
from supervisor.schedule.places import openclaw_database, openclaw_file
from supervisor.schedule.store import Store
from supervisor.schedule.times import next_time


def import_jobs(store: Store, settings: Settings, now_ms: int) -> None:
    """What cannot be taken over is left for `Store.import_problems`."""
    seen, database = store.imported(), openclaw_database(settings.paths)
    source = database if database.exists() else openclaw_file(settings)
    try:
        # Reading the database means copying it, so that is done only when it has changed.
        if not source.exists() or (version := _version(source)) in seen:
            return
        found = _from_database(database) if source == database else []
        # `cron.store` may name a file that an agent can write, so it is trusted only before any has run here.
        if not found and not any(map(_is_success, seen.items())) and (source := openclaw_file(settings)).exists():
            found = list(_from_file(source))
    except (OSError, sqlite3.Error, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        store.note_import("source", f"OpenClaw's jobs in {source} cannot be read: {error}")
        return
    store.note_import("source", None)
    store.note_import(version, None)
    for fields in found:
        if (job_id := str(fields.get("id") or fields.get("jobId"))) not in seen:
            store.note_import(job_id, _take_over(store, job_id, fields, settings, now_ms))


def _is_success(note: tuple[str, str | None]) -> bool:
    return note[1] is None


def _version(source: Path) -> str:
    parts = [part.stat() for part in (source, Path(f"{source}-wal")) if part.exists()]
    return " ".join([source.name, *(f"{part.st_size}@{part.st_mtime_ns}" for part in parts)])


def _from_database(path: Path) -> list[Fields]:
    """From a copy: even a reader writes to the files beside a database in WAL mode."""
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("", "-wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{path}{suffix}", f"{folder}/copy{suffix}")
        with closing(sqlite3.connect(f"{folder}/copy")) as db:
            if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'cron_jobs'").fetchone():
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
    schedule, payload, state = (fields.get(name) or {} for name in ("schedule", "payload", "state"))
    created = int(fields.get("createdAtMs") or now_ms)
    # Before `delivery` existed, its keys stood in the payload.
    older = {"mode": "none" if payload.get("deliver") is False else "announce", "to": payload.get("to")}
    delivery = fields.get("delivery") or older | {"channel": payload.get("channel") or payload.get("provider")}
    zone_name = "UTC" if "at" in schedule else None
    job = read_job(fields | {"delivery": delivery}, zone_name, created)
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
