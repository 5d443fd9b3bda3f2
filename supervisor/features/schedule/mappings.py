"""`hooks.mappings`: from whatever JSON another program sends, to the body that one of our two webhooks takes."""

import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from supervisor.config.schema.schedule import HookMapping
from supervisor.gateway.http.exchange import Exchange

_PLACEHOLDER = re.compile(r"\{\{([^}]+)\}\}")
_STEP = re.compile(r"[^.\[\]]+")
_CREDENTIALS = ("authorization", "x-openclaw-token", "cookie")


def find_mapping(mappings: tuple[HookMapping, ...], name: str, payload: Any) -> HookMapping | None:
    source = _value_at(payload, "source")
    fitting = (each for each in mappings if each.match.path.strip("/ ") in ("", name))
    return next((each for each in fitting if not each.match.source or each.match.source == source), None)


def mapped_body(mapping: HookMapping, name: str, payload: Any, exchange: Exchange) -> dict[str, Any]:
    facts = {
        "path": name,
        "now": datetime.now(UTC).isoformat(timespec="seconds"),
        "headers": {key: value for key, value in exchange.headers.items() if key not in _CREDENTIALS},
        "query": dict(parse_qsl(exchange.query)),
        "payload": payload,
    }

    def filled(placeholder: re.Match[str]) -> str:
        path = placeholder[1].strip()
        is_ours = path in ("path", "now") or path.startswith(("headers.", "query.", "payload."))
        value = _value_at(facts if is_ours else payload, path.lower() if path.startswith("headers.") else path)
        if path == "payload" and value is None:  # As in OpenClaw, a field of that name comes first.
            value = payload
        return "" if value is None else value if isinstance(value, str) else msgspec.json.encode(value).decode()

    templates = {
        "text": mapping.text_template,
        "message": mapping.message_template,
        "name": mapping.name,
        "sessionKey": mapping.session_key,
        "to": str(mapping.to),
        "model": mapping.model,
        "thinking": mapping.thinking,
    }
    rendered = {
        key: text for key, template in templates.items() if (text := _PLACEHOLDER.sub(filled, template).strip())
    }
    return rendered | {
        "mode": mapping.wake_mode,
        "agentId": mapping.agent_id,
        "deliver": mapping.deliver,
        "channel": mapping.channel,
        "timeoutSeconds": mapping.timeout_seconds,
    }


def has_own_session(mapping: HookMapping) -> bool:
    """Whether the owner chose the session, and the caller has no say in it."""
    return bool(mapping.session_key) and not _PLACEHOLDER.search(mapping.session_key)


def _value_at(value: Any, path: str) -> Any:
    for step in _STEP.findall(path):
        if isinstance(value, list):
            value = value[int(step)] if step.isdecimal() and int(step) < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value
