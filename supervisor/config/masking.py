"""The config as it may be shown."""

import re
from typing import Any

MASK = "__OPENCLAW_REDACTED__"

# By name, so that the secrets of sections that we do not read are covered too.
_SECRET_KEY = re.compile(r"(token|secret|password|passphrase|key|credentials?|serviceaccount|^value)$", re.IGNORECASE)
_NOT_SECRET = ("mainKey", "sessionKey", "defaultSessionKey")
_SECRET_PARENTS = ("env", "vars", "headers")
_REFERENCE = re.compile(r"\$\{[A-Z_][A-Z0-9_]*\}")
_URL_PASSWORD = re.compile(r"(?<=://)[^/@\s]+(?=@)")


def masked(value: Any, path: tuple[str, ...] = ()) -> Any:
    """`value`, which stands at `path`, with each secret replaced. A reference to one is left as it is."""
    if isinstance(value, dict):
        return {key: masked(item, (*path, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, path) for item in value]
    if value is None or isinstance(value, bool) or _REFERENCE.fullmatch(str(value)):
        return value
    *_, parent, key = "", "", *path
    if parent in _SECRET_PARENTS or (_SECRET_KEY.search(key) and key not in _NOT_SECRET):
        return MASK
    return _URL_PASSWORD.sub(MASK, value) if isinstance(value, str) else value
