"""`secrets`: where references to secrets lead."""

from typing import Any, Literal

from supervisor.config.schema.base import GuardedSection, Positive, Section

Source = Literal["env", "file", "exec"]


class SecretRef(GuardedSection, frozen=True):
    source: Source
    id: str
    provider: str | None = None


class SecretProvider(GuardedSection, frozen=True):
    source: Source
    allowlist: tuple[str, ...] | None = None
    path: str | None = None
    mode: Literal["json", "singleValue"] = "json"
    max_bytes: Positive = 1 << 20
    allow_insecure_path: bool = False
    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    pass_env: tuple[str, ...] = ()
    json_only: bool = True
    timeout_ms: Positive = 5000
    no_output_timeout_ms: Positive | None = None
    max_output_bytes: Positive = 1 << 20
    trusted_dirs: tuple[str, ...] = ()
    allow_symlink_command: bool = False
    plugin_integration: Any = None


class SecretsConfig(Section, frozen=True):
    IGNORED = "resolution"

    providers: dict[str, SecretProvider] = {}
    defaults: dict[str, str] = {}
