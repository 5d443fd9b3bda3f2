"""The last config that a gateway accepted, for a start at which the one on disk is bad.

It is the source text of every file, so references to secrets are fetched afresh and never stored.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from agentproc.shared.disk import replace_file
from supervisor.config.file.sources import Unreadable
from supervisor.config.flags import GatewayFlags
from supervisor.config.loading.loader import load_from
from supervisor.config.paths import Paths
from supervisor.config.problems import ConfigError
from supervisor.config.settings import Settings


class _Accepted(msgspec.Struct):
    version: Literal[1]
    files: dict[str, str]


def remember_accepted(settings: Settings) -> None:
    file, data = accepted_file(settings.paths), msgspec.json.encode(_Accepted(1, settings.sources))
    with suppress(FileNotFoundError):
        if file.read_bytes() == data:
            return
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(file, data)


def load_accepted(
    paths: Paths, environ: Mapping[str, str] = os.environ, flags: GatewayFlags | None = None
) -> Settings | None:
    """None if there is none for this config file, or if it no longer loads."""
    try:
        files = msgspec.json.decode(accepted_file(paths).read_bytes(), type=_Accepted).files
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return None

    def read(path: str) -> str:
        if path not in files:
            raise Unreadable("it was not part of the accepted config")
        return files[path]

    try:
        return load_from(read, paths, environ, fetch_secrets=True, flags=flags)
    except ConfigError:
        return None


def accepted_file(paths: Paths) -> Path:
    return paths.own / "accepted-config.json"
