"""What is stored in agents' folders. It blocks, follows no link, and opens nothing but folders."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress

from supervisor.config.paths import Paths
from supervisor.config.settings import AgentSettings
from supervisor.gateway.processes.memory import stored_bytes


def agent_folders(paths: Paths, agent: AgentSettings) -> list[str]:
    """Where the agent's tools and commands write. Its transcripts are left out."""
    folders = [agent.spec.workspace.path, str(paths.spaces(agent.id)), str(paths.shared)]
    if plan := agent.spec.confinement:
        folders += (plan.home, plan.tmp, *plan.writable)
    return [folder for folder in dict.fromkeys(folders) if folder != agent.spec.sessions.directory]


def files_in(folders: Iterable[str], device: int) -> Iterator[tuple[str, os.stat_result]]:
    """The regular files in `folders` that are on that device. One in two of the folders comes twice."""
    ahead = [folder for folder in folders if _is_on(folder, device)]
    while ahead:
        with suppress(OSError), os.scandir(ahead.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    if status.st_dev == device and stat.S_ISDIR(status.st_mode):
                        ahead.append(entry.path)
                    elif status.st_dev == device and stat.S_ISREG(status.st_mode):
                        yield entry.path, status


def _is_on(folder: str, device: int) -> bool:
    with suppress(OSError):
        return os.stat(folder).st_dev == device
    return False


class FolderUsage:
    """The size of some files, each counted once, and the largest of them."""

    def __init__(self, files: Iterable[tuple[str, os.stat_result]]) -> None:
        self.bytes, self.largest = 0, ""
        inodes, most = set(), -1
        for path, status in files:
            if status.st_ino not in inodes:
                inodes.add(status.st_ino)
                self.bytes += (size := stored_bytes(status))
                if size > most:
                    most, self.largest = size, path

    def __str__(self) -> str:
        return f"{self.bytes >> 20:,} MiB (the largest file is {self.largest!r})"
