"""What signal-cli's answers mean."""

import re
from typing import Any

from supervisor.channels.errors import AccountFailed, NetworkError, OutcomeUnknown, Rejected, TryLater

_IO_ERROR, _RATE_LIMIT, _INTERNAL_ERROR = -3, -5, -32603
_RATE_LIMIT_SECONDS = 60
# "The user … is not registered" is about a recipient.
_UNLINKED = re.compile(r"^User \S+ is not registered|Authorization failed|account does not exist")
_NEVER_LEFT = re.compile(r"UnknownHost|ConnectException|NoRouteToHost")
_BROKEN_LINE = re.compile(r"IOException|Network|Timeout|Socket")
_REFUSALS = {
    "UNREGISTERED_FAILURE": "that person is not on Signal",
    "IDENTITY_FAILURE": "that person's safety number has changed; accept it with `signal-cli trust`",
}


def is_unlinked(said: str) -> bool:
    return bool(_UNLINKED.search(said))


def unlinked(said: str) -> AccountFailed:
    return AccountFailed(f"signal-cli says: {said.rstrip('.')}; link or register the account with signal-cli")


def result_of(response: dict[str, Any]) -> Any:
    """A message that reached any member of a group counts as sent, since a second try would go to all of them."""
    error = response.get("error")
    result = (error.get("data") or {}).get("response") if error else response.get("result")
    outcomes = result.get("results", []) if isinstance(result, dict) else []
    if outcomes and all(each["type"] != "SUCCESS" for each in outcomes):
        raise _undelivered(outcomes)
    if error:
        raise _failure(error["code"], error.get("message") or "")
    return result


def _undelivered(outcomes: list[dict[str, Any]]) -> NetworkError:
    kinds = {each["type"] for each in outcomes}
    if "NETWORK_FAILURE" in kinds:
        return OutcomeUnknown("signal-cli lost its connection to Signal")
    if "RATE_LIMIT_FAILURE" in kinds:
        seconds = max(each.get("retryAfterSeconds") or 0 for each in outcomes)
        return TryLater("Signal asks for a pause", seconds or _RATE_LIMIT_SECONDS)
    return Rejected("; ".join(_REFUSALS.get(kind, kind) for kind in sorted(kinds)))


def _failure(code: int, said: str) -> NetworkError:
    if is_unlinked(said):
        return unlinked(said)
    if code == _RATE_LIMIT or "RateLimit" in said:
        return TryLater("Signal asks for a pause", _RATE_LIMIT_SECONDS)
    message = f"signal-cli says: {said[:200]}"
    if _NEVER_LEFT.search(said):
        return TryLater(message)
    is_unsure = code == _IO_ERROR or _BROKEN_LINE.search(said) or (code == _INTERNAL_ERROR and "Invalid" not in said)
    return (OutcomeUnknown if is_unsure else Rejected)(message)
