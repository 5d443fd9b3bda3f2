"""Sorts a provider's refusal by its cause, for the agent's retries and the broker's cool-downs."""

import re

from agentproc.protocol.frames import FailureKind

# Wording is tried before the status, in this order: providers send an empty account as 400, 403 or 429,
# a limit on tokens a minute as 413, and an overflow as 400, 413 or 500.
_KIND_BY_WORDING: dict[FailureKind, str] = {
    # Google. Its message names a wait all the same.
    "forbidden": r"quota.{0,200}\blimit: 0\b|quotaId.{0,40}PerDay",
    "billing": r"insufficient.(quota|credits|balance|funds)|credit balance|billing.(error|hard.limit)|more credits",
    "rate_limit": r"rate.?limit|per (min|day)|\b[tr]pm\b|too many requests|resource.exhausted|throttl|please wait",
    "server": r"context (deadline|cancell?ed)",  # Go's word for a time-out
    "overflow": (
        r"context.(length|size|window|limit).{0,40}(exceed|overflow|too (small|long|large)|is only)"
        r"|(exceed|overflow|(larger|longer|greater|more) than|too (long|large) for|fit).{0,60}context"
        r"|max(imum|_)? ?(context|prompt|input|model|sequence|allowed input).(len|size|window|tokens)"
        r"|(prompt|input|request|conversation|messages?)( is| was| are)?.too.(long|large)"
        r"|(input|prompt).((tokens?|length).{0,60})?(exceed|too long)|exceeded.{0,20}token limit"
        r"|too many (input |prompt )?tokens|reduce the length|range of input length|context.overflow"
        r"|`inputs` (tokens|must have less)|上下文.{0,12}(超|过长)|超(出|过).{0,12}(上下文|最大长度)"
    ),
    "auth": r"api.key.(not valid|invalid|expired)|invalid.(x.)?api.key|authentication.error|permission.(error|denied)",
    "filtered": r"content.(filter|policy)",
}
_KIND_BY_STATUS: dict[int, FailureKind] = {
    401: "auth",
    402: "billing",
    403: "auth",
    404: "not_found",
    408: "server",
    409: "server",
    413: "overflow",
    429: "rate_limit",
    498: "server",
}
# Groq refuses the model's own garbled output with a 400, which quotes that output. Another try may well succeed.
_GARBLED_OUTPUT = r"tool_use_failed|output_parse_failed"


def failure_kind(wording: str, status: int) -> FailureKind:
    """A kind of `_KIND_BY_WORDING` or `_KIND_BY_STATUS`, else `server` or `invalid`. `wording` is the error's body."""
    if status == 401:
        return "auth"
    if re.search(_GARBLED_OUTPUT, wording):
        return "server"
    for kind, pattern in _KIND_BY_WORDING.items():
        if re.search(pattern, wording, re.IGNORECASE) and (status != 429 or kind in ("forbidden", "billing")):
            return kind
    return _KIND_BY_STATUS.get(status, "server" if status >= 500 else "invalid")
