"""Jobs from what a person, a model or OpenClaw wrote, with what they left out filled in."""

import uuid
from typing import Any

import msgspec

from supervisor.base.errors import UserError
from supervisor.config.models.choice import choose_model
from supervisor.config.settings import Settings
from supervisor.features.schedule.heartbeat_settings import heartbeat_settings_of
from supervisor.features.schedule.jobs import At, Firing, Job, JobState
from supervisor.features.schedule.times import next_time, parse_time, show_time

Fields = dict[str, Any]

_WRITABLE = (
    *("agentId", "name", "description", "enabled", "deleteAfterRun", "schedule"),
    *("sessionTarget", "sessionKey", "wakeMode", "payload", "delivery"),
)
_KINDS = {"everyMs": "every", "at": "at", "atMs": "at", "expr": "cron", "cron": "cron"}
_SCHEDULE_KEYS = {*_KINDS, "kind", "tz", "anchorMs", "staggerMs"}
_SCHEDULES = "a job needs a schedule with `at`, `everyMs` or `expr`"
_NAME_CHARS = 48
_LATE_MS = 60_000


def new_job(fields: Fields, settings: Settings, now_ms: int) -> Job:
    """Raises `UserError` for one that could not run."""
    _check_keys(_section(fields, "schedule"))
    job = read_job(fields, settings.config.agents.defaults.user_timezone, now_ms)
    _check(job, settings)
    _start(job, settings, now_ms)
    return job


def changed_job(job: Job, patch: Fields, settings: Settings, now_ms: int) -> Job:
    """`payload` and `delivery` are patched key by key, and a null removes a key."""
    if not patch.keys() & set(_WRITABLE):
        raise UserError(f"there is nothing to change; a job has {', '.join(_WRITABLE)}")
    old = msgspec.to_builtins(job)
    fields = old | patch | {name: old[name] | _section(patch, name) for name in ("payload", "delivery")}
    if kind := _payload_kind(_section(patch, "payload")):
        fields["payload"] |= {"kind": kind, "text": _text(_section(patch, "payload")) or job.payload.text}
        fields["payload"].pop("message", None)
    _check_keys(schedule := _section(patch, "schedule"))
    if _schedule_kind(schedule) in (None, old["schedule"]["kind"]):
        kept = {key: value for key, value in old["schedule"].items() if key != "anchorMs" or not schedule}
        fields["schedule"] = kept | schedule
    elif "deleteAfterRun" not in patch:
        fields["deleteAfterRun"] = None
    new = read_job(fields, settings.config.agents.defaults.user_timezone, now_ms)
    new.id, new.created_at_ms, new.rights, new.state = job.id, job.created_at_ms, job.rights, job.state
    if new.delivery != job.delivery:
        new.rights = msgspec.structs.replace(job.rights, destination=None)
    if new.enabled:
        _check(new, settings)
    if (new.schedule, new.enabled, new.wake_mode) != (job.schedule, job.enabled, job.wake_mode):
        _start(new, settings, now_ms)
    return new


def read_job(fields: Fields, zone_name: str | None, now_ms: int) -> Job:
    """A job with a new id and no next time. `zone_name` is for a schedule that names none."""
    given = {name: fields[name] for name in _WRITABLE if fields.get(name) not in (None, "")}
    if isinstance(target := given.get("sessionTarget"), str) and ":" not in target:
        given["sessionTarget"] = target.strip().lower()
    schedule, payload = _schedule(_section(given, "schedule"), zone_name, now_ms), _payload(_section(given, "payload"))
    usual = {
        "name": " ".join(str(_text(payload)).split())[:_NAME_CHARS],
        "enabled": True,
        "deleteAfterRun": schedule["kind"] == "at",
        "sessionTarget": "main" if payload["kind"] == "systemEvent" else "isolated",
        "wakeMode": "now",
    }
    delivery = {"mode": "announce"} | _without_nulls(_section(given, "delivery"))
    fixed = {"id": str(uuid.uuid4()), "createdAtMs": now_ms, "schedule": schedule, "payload": payload}
    if delivery["mode"] == "webhook":
        raise UserError("clawherd delivers to chats, not to a webhook; have the job's agent make that request")
    try:
        return msgspec.convert(usual | given | fixed | {"delivery": delivery}, Job, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"the job is not valid: {str(error).replace('`$.', '`')}") from None


def plan(job: Job, settings: Settings, now_ms: int) -> None:
    """Set the job's next time."""
    due = next_time(job.schedule, now_ms) if job.enabled else None
    agent = settings.agents.get(job.agent_id or settings.default_agent)
    if due and job.wake_mode == "next-heartbeat" and job.session_target == "main" and agent:
        pulse = heartbeat_settings_of(settings, agent)
        due = (pulse and pulse.next_tick(due - 1)) or due
    job.state.next_run_at_ms, job.state.planned_at_ms = due, now_ms


def order_run(state: JobState, due_at_ms: int, *, manual: bool = False) -> Firing:
    if state.running:
        raise UserError("that job is running already")
    state.running = Firing(uuid.uuid4().hex[:16], due_at_ms, manual)
    return state.running


def _check_keys(schedule: Fields) -> None:
    """To pass over a `timezone`, an `until` or a second schedule would run the job at times that nobody meant."""
    given = {name for name, value in schedule.items() if value}
    if unknown := given - _SCHEDULE_KEYS:
        raise UserError(f"`{min(unknown)[:40]}` is not known: {_SCHEDULES}, and its time zone in `tz`")
    if "kind" not in given and "expr" in given and given & {"at", "everyMs"}:
        raise UserError("a schedule with `expr` cannot also have `at` or `everyMs`")


def _check(job: Job, settings: Settings) -> None:
    agent = settings.agent(job.agent_id)
    job.agent_id = job.agent_id and agent.id
    if job.payload.model:
        choose_model(settings, agent, job.payload.model)


def _start(job: Job, settings: Settings, now_ms: int) -> None:
    if (due := next_time(job.schedule, now_ms)) is None:
        raise UserError("that schedule never comes due")
    if job.enabled and isinstance(job.schedule, At) and due < now_ms - _LATE_MS:
        now = show_time(now_ms, settings.config.agents.defaults.user_timezone)
        raise UserError(f"{job.schedule.at} has passed; it is now {now}")
    job.state.fired_at_ms = None
    plan(job, settings, now_ms)


def _schedule(given: Fields, zone_name: str | None, now_ms: int) -> Fields:
    given = _without_nulls(given)
    zone_name = str(given.get("tz") or zone_name or "") or None
    match _schedule_kind(given):
        case "at":
            return {"kind": "at", "at": parse_time(str(given.get("at", given.get("atMs", ""))), zone_name, now_ms)}
        case "every":
            first = given.get("at") and next_time(At(parse_time(str(given["at"]), zone_name, now_ms)), now_ms)
            anchor = first or given.get("anchorMs", now_ms)
            return {"kind": "every", "everyMs": given.get("everyMs"), "anchorMs": anchor}
        case "cron":
            return {"kind": "cron", "expr": given.get("expr", given.get("cron")), "tz": zone_name}
    raise UserError(_SCHEDULES)


def _schedule_kind(schedule: Fields) -> object:
    return schedule.get("kind") or next((kind for key, kind in _KINDS.items() if schedule.get(key)), None)


def _payload(given: Fields) -> Fields:
    if given.get("kind") == "command":
        raise UserError("clawherd runs no command outside an agent; give the job a message that asks for the command")
    if not (text := _text(given)):
        raise UserError("a job needs a payload with `text` (a reminder) or `message` (a task)")
    return _without_nulls(given) | {"kind": _payload_kind(given), "text": text, "message": text}


def _payload_kind(payload: Fields) -> object:
    return payload.get("kind") or ("agentTurn" if payload.get("message") else payload.get("text") and "systemEvent")


def _text(payload: Fields) -> object:
    return payload.get("message") or payload.get("text")


def _section(fields: Fields, name: str) -> Fields:
    if not isinstance(section := fields.get(name) or {}, dict):
        raise UserError(f"`{name}` must be an object")
    return section


def _without_nulls(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value not in (None, "")}
