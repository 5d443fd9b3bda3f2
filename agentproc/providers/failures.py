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
    "not_found": "Check the model's id and the provider's baseUrl.",
}


def from_refusal(refusal: ModelRefusal) -> ModelError:
    try:
        report = decode_event(refusal.body)
    except ValueError:
        report = re.sub(r"<[^<>]*>", " ", refusal.body[:4096].decode(errors="replace"))  # a proxy's error page
    error = from_report(report, refusal.status)
    delay = re.search(rb'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', refusal.body)  # Google sends no header.
    error.retry_after = float(delay[1]) if delay else refusal.retry_after
    return error


def from_report(report: Any, status: int | None = None) -> ModelError:
    """`report` is an error's JSON. Inside a stream it has no status, unless it names one itself."""
    message = " ".join(_message(report)[:4096].encode(errors="replace").decode().split())[:_MAX_MESSAGE_CHARS]
    kind = failure_kind(f"{message} {str(report)[:4096]}", status or _named_status(report))
    message = message.rstrip(".") or "no reason given"
    http = f" (HTTP {status})" if status else ""
    return ModelError(f"{message}{http}. {_remedy(kind, status or 0)}".rstrip(), kind)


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
        case {"code": int() as code} if 400 <= code < 600:
            return code
        case {"type": "invalid_request_error"}:
            return 400
        case {"error": inner}:
            return _named_status(inner)
    return 500
