"""The variables that the config sees: the process's own, then systemd's credentials, `.env`, and the `env` section."""

import io
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from supervisor.config.file.sources import Unreadable, read_text
from supervisor.config.paths import Paths
from supervisor.config.problems import ConfigError, Problem


def env_files(paths: Paths) -> tuple[Path, ...]:
    """First wins. The working directory's `.env` is not among them: an agent may have written it."""
    # As in OpenClaw, `OPENCLAW_CONFIG_PATH` moves `.env` too, unless the state directory has been moved.
    folders = (paths.config.parent, paths.state) if paths.state == paths.home / ".openclaw" else (paths.state,)
    return *dict.fromkeys(folder / ".env" for folder in folders), paths.home / ".config" / "openclaw" / "gateway.env"


def gather_environment(paths: Paths, environ: Mapping[str, str]) -> dict[str, str]:
    gathered: dict[str, str] = {}
    for file in reversed(env_files(paths)):
        # Where an agent could make the file, its confinement holds the place with a folder.
        if os.path.exists(file) and not os.path.isdir(file):
            from dotenv import dotenv_values

            values = dotenv_values(stream=io.StringIO(_read(file), newline=None), interpolate=False)
            gathered |= {name: value for name, value in values.items() if value}
    gathered |= _credentials(environ.get("CREDENTIALS_DIRECTORY"))
    return gathered | {name: value for name, value in environ.items() if value}


def inline_variables(section: Any) -> dict[str, str]:
    """Those under `env.vars` and directly under `env`."""
    if not isinstance(section, dict):
        return {}
    nested = section.get("vars")
    written = (nested if isinstance(nested, dict) else {}) | section
    return {name: value for name, value in written.items() if isinstance(value, str) and value}


def _credentials(directory: str | None) -> Iterator[tuple[str, str]]:
    """A credential that is named like a variable stands for that variable."""
    if directory and os.path.isdir(directory):
        for file in Path(directory).iterdir():
            if file.name.isidentifier() and file.name.isupper():
                yield file.name, _read(file).strip()


def _read(file: Path) -> str:
    try:
        return read_text(str(file)).removeprefix("\ufeff")
    except Unreadable as error:
        raise ConfigError([Problem("", f"cannot read it: {error}", file=str(file))]) from None
