"""Where files go that are in the way. No command of ours destroys them."""

import os
import time
from collections.abc import Collection
from pathlib import Path

from agentproc.shared.folders import move_tree
from supervisor.config.paths import Paths

_FOLDER = "set-aside"
_OUTLASTING = ("gateway.lock", _FOLDER, "backups", "models", "logs")


def aside_folder(paths: Paths, label: str) -> Path:
    """A name that is free. The folder is made by whatever first goes there."""
    return paths.own / _FOLDER / f"{label}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"


def whole_state(paths: Paths) -> list[Path]:
    """All in the state directory but backups, downloaded models, logs and what was set aside before."""
    staying = {paths.own, *(paths.own / name for name in _OUTLASTING)}
    return sorted({*paths.state.glob("*"), *paths.own.glob("*")} - staying)


def set_aside(paths: Paths, entries: Collection[Path], folder: Path) -> Path | None:
    """Each keeps its place within the state directory, or within `config/` if it lies beside a config elsewhere."""
    for entry in entries:
        if entry.is_relative_to(paths.state):
            target = folder / entry.relative_to(paths.state)
        else:
            target = folder / "config" / entry.relative_to(paths.config.parent)
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        move_tree(entry, target)
    return folder if entries else None
