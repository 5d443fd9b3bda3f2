"""Turns the many ways in which providers report a failure into one `ModelError`."""

import re
from typing import Any

from agentproc.protocol.model_events import decode_event
from agentproc.protocol.models import ModelRefusal
from agentproc.providers.base import ModelError

_MAX_MESSAGE_CHARS = 500

# Wording is tried before the status, in this order: providers send an empty account as 400, 403 or 429,
# a limit on tokens a minute as 413, and an overflow as 400, 413 or 500.
_KIND_BY_WORDING = {
    "billing": r"insufficient.(quota|credits|balance|funds)|credit balance|billing.(error|hard.limit)|more credits",
    "rate_limit": r"rate.?limit|per (min|day)|\b[tr]pm\b|too many requests|resource.exhausted|throttl|please wait",
    "overflow": (
        r"context.(length|size|window|limit).{0,40}(exceed|overflow|too (small|long|large)|is only)"
        r"|(exceed|overflow|(larger|longer|greater|more) than|too (long|large) for|fit).{0,60}context"
        r"|max(imum|_)? ?(context|prompt|input|model|sequence|allowed input).(len|size|window|tokens)"
        r"|(prompt|input|request|conversation|messages?)( is| was| are)?.too.(long|large)"
        r"|(input|prompt).(tokens?|length).{0,60}(exceed|too long)|exceeded.{0,20}token limit"
        r"|too many (input |prompt )?tokens|reduce the length|range of input length|context.overflow"
        r"|`inputs` (tokens|must have less)|上下文.{0,12}(超|过长)|超(出|过).{0,12}(上下文|最大长度)"
    ),
    "auth": r"api.key.(not valid|invalid|expired)|invalid.(x.)?api.key|authentication.error|permission.(error|denied)",
    "refused": r"content.(filter|policy)",
}
_KIND_BY_STATUS = {
    401: "auth",
    402: "billing",
    403: "auth",
    404: "not_found",
    408: "server",
    409: "server",
    413: "overflow",
    429: "rate_limit",
}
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
    kind = _kind(f"{message} {str(report)[:4096]}", status or _named_status(report))
    message = message.rstrip(".") or "no reason given"
    http = f" (HTTP {status})" if status else ""
    return ModelError(f"{message}{http}. {_REMEDIES.get(kind, '')}".rstrip(), kind)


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


def _kind(wording: str, status: int) -> str:
    if status == 401:
        return "auth"
    for kind, pattern in _KIND_BY_WORDING.items():
        if re.search(pattern, wording, re.IGNORECASE) and (status != 429 or kind == "billing"):
            return kind
    return _KIND_BY_STATUS.get(status, "server" if status >= 500 else "invalid")
