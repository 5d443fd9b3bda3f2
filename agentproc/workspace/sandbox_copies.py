"""Copies of the bootstrap files for a sandbox that cannot see the agent's own workspace."""

import logging
import os
from collections.abc import Collection
from pathlib import Path

from agentproc.shared.disk import replace_file
from agentproc.workspace.watch import Snapshot

log = logging.getLogger(__name__)

_SHARED_FOLDER = "shared"  # Other agents read this one, and USER.md is not for them.


def copy_into_sandbox(snapshot: Snapshot, folder: Path, names: Collection[str]) -> list[str]:
    """Bring the copies up to date, and name them. The prompt never reads them back."""
    if folder.name == _SHARED_FOLDER:
        return []
    files = {name: file for name, file in snapshot.files.items() if name in names and not file.unreadable}
    try:
        for name, file in files.items():
            if not os.path.lexists(folder / name) or os.lstat(folder / name).st_mtime < file.modified:
                replace_file(folder / name, f"{file.text}\n".encode(), 0o644)
    except OSError as error:
        log.warning("cannot copy the bootstrap files into the sandbox: %s", error)
        return []
    return list(files)
