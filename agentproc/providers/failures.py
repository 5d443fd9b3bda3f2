"""Turns the many ways in which providers report a failure into one `ModelError`."""

import re
from typing import Any

from agentproc.protocol.models import ModelRefusal
from agentproc.providers.base import ModelError
from agentproc.shared.failure_kinds import failure_kind
from agentproc.shared.model_events import decode_event

_MAX_MESSAGE_CHARS = 500

_REMEDIES = {
    "auth": "Check the provider's API key.",
    "billing": "Check the account's credit.",
    "forbidden": "This key has no quota for the model, or none left today. Turn on billing for the key, "
    "or choose another model with `clawherd models set`.",
    "not_found": "Check the model's id and the provider's baseUrl.",
}
_OVERLOADED = r"(?i)overload|high demand|(at|over|no) capacity|capacity.exceeded|rate-limited upstream|loading model"
_OVERLOAD_STATUSES = (498, 529)  # Groq's and Anthropic's
# As in "try again in 1m26.4s", "retry after 30 seconds" and Google's `retryDelay`.
_WAIT = r"(?i)(?:(?:try again|retry) (?:in|after) |retryDelay\W+)((?:\d{1,9}(?:\.\d+)? ?[a-z]+,? ?)+)"
_SECONDS_BY_UNIT = {r"ms|milli\w+": 0.001, r"s|sec\w*": 1, r"m|min\w*": 60, r"h|hours?": 3600}


def from_refusal(refusal: ModelRefusal) -> ModelError:
    try:
        report = decode_event(refusal.body)
    except ValueError:
        report = re.sub(r"<[^<>]*>", " ", refusal.body[:4096].decode(errors="replace"))  # a proxy's error page
    error = from_report(report, refusal.status)
    if refusal.retry_after is not None and error.kind != "forbidden":
        error.retry_after = refusal.retry_after
    return error


def from_report(report: Any, status: int | None = None) -> ModelError:
    """`report` is an error's JSON. Inside a stream it has no status, unless it names one itself."""
    message = " ".join(_message(report)[:4096].encode(errors="replace").decode().split())[:_MAX_MESSAGE_CHARS]
    wording = f"{message} {str(report)[:4096]}"
    kind = failure_kind(wording, code := status or _named_status(report))
    message = message.rstrip(".") or "no reason given"
    if kind == "forbidden":  # Its links and figures would bury the remedy.
        message = message.partition(". ")[0]
    http = f" (HTTP {status})" if status else ""
    error = ModelError(f"{message}{http}. {_remedy(kind, status or 0)}".rstrip(), kind)
    if kind in ("server", "rate_limit"):
        error.retry_after = _named_wait(wording)
        error.is_overload = code in _OVERLOAD_STATUSES or bool(re.search(_OVERLOADED, wording))
    return error


def _named_wait(wording: str) -> float | None:
    """In seconds. A stream has no headers left to say it in, and Google sends none."""
    wait = re.search(_WAIT, wording)
    parts = [
        float(amount) * seconds
        for amount, unit in re.findall(r"([\d.]+) ?([a-z]+)", wait[1].lower() if wait else "")
        for pattern, seconds in _SECONDS_BY_UNIT.items()
        if re.fullmatch(pattern, unit)
    ]
    return sum(parts) if parts else None


def _remedy(kind: str, status: int) -> str:
    if 300 <= status < 400:
        return "The server redirects: put the final address in the provider's baseUrl."
    return _REMEDIES.get(kind, "")


def _message(report: Any) -> str:
    match report:
        case {"metadata": {"raw": str() as upstream}, "message": str() as summary}:  # OpenRouter
            return f"{summary}: {upstream}"
        case {"error": dict() as inner} | {"message": inner} | {"error": inner} | {"detail": inner} | [inner, *_]:
            return _message(inner)
    return str(report or "")


def _named_status(report: Any) -> int:
    match report:
        case {"code": int() as code} | {"status_code": int() as code} if 400 <= code < 600:
            return code
        case {"type": "invalid_request_error"}:
            return 400
        case {"error": inner}:
            return _named_status(inner)
    return 500
