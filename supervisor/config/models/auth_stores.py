"""OpenClaw's stores of auth profiles. They are only ever read."""

from pathlib import Path

import msgspec

from supervisor.config.problems import SecretUnavailable
from supervisor.config.schema.secrets import SecretRef

_DATABASE = "openclaw-agent.sqlite"
_OLDER_FILE = "auth-profiles.json"


class StoredProfile(msgspec.Struct, rename="camel"):
    provider: str
    type: str = "api_key"
    key: str | SecretRef | None = None
    key_ref: SecretRef | None = None
    token: str | SecretRef | None = None
    token_ref: SecretRef | None = None
    expires: float | None = None  # epoch milliseconds


class _Store(msgspec.Struct):
    profiles: dict[str, StoredProfile] = {}


def stored_profiles(agent_dir: Path) -> dict[str, StoredProfile]:
    """By id. Raises `SecretUnavailable` for a store that cannot be read."""
    file = agent_dir / _DATABASE
    try:
        text = _from_database(file) if file.exists() else None
        if text is None and (file := agent_dir / _OLDER_FILE).exists():
            text = file.read_text(encoding="utf-8-sig")
        return msgspec.json.decode(text, type=_Store).profiles if text else {}
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise SecretUnavailable(f"cannot read the auth profiles in {file}: {error}") from None


def _from_database(file: Path) -> str | None:
    import sqlite3

    from supervisor.base.foreign_database import foreign_database, has_table

    try:
        with foreign_database(file) as database:
            if not has_table(database, "auth_profile_store"):
                return None
            row = database.execute("SELECT store_json FROM auth_profile_store WHERE store_key = 'primary'").fetchone()
    except sqlite3.Error as error:
        raise ValueError(error) from None
    return row[0] if row else None
