"""Findings about the disks that hold the state and the workspaces, and about what has filled one."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from supervisor.cli.doctor.finding import Finding
from supervisor.config.settings import Settings
from supervisor.features.disk.usage import FolderUsage, agent_folders, files_in

_LOW_BYTES = 1 << 30
_FULL_BYTES = 50 << 20
_NAMED = 3
_LEAST_NAMED_BYTES = 1 << 20


def findings(settings: Settings) -> Iterator[Finding]:
    folders = [settings.paths.state, *(Path(agent.spec.workspace.path) for agent in settings.agents.values())]
    for device, folder in {folder.stat().st_dev: folder for folder in reversed(folders) if folder.exists()}.items():
        usage = shutil.disk_usage(folder)
        if usage.free >= _LOW_BYTES:
            yield Finding("ok", f"{usage.free / 2**30:,.0f} GiB free at {folder}")
        else:
            remedy = f"free some room: {_largest_holders(settings, device, usage.used)}"
            message = f"{usage.free >> 20} MiB free at {folder}"
            yield Finding("error" if usage.free < _FULL_BYTES else "warning", message, remedy)


def _largest_holders(settings: Settings, device: int, used: int) -> str:
    paths, counted = settings.paths, set()
    folders = {"the shared folder": [str(paths.shared)]}
    for agent in settings.agents.values():
        folders[f"agent {agent.id}"] = [*agent_folders(paths, agent), agent.spec.sessions.directory]
    folders["the gateway, in backups, models and logs,"] = [str(paths.state)]
    sizes = {}
    for holder, own in folders.items():
        files = [(path, status) for path, status in files_in(own, device) if status.st_ino not in counted]
        counted |= {status.st_ino for _, status in files}
        holding = FolderUsage(files)
        sizes[f"{holder} has {holding}"] = holding.bytes
    rest = used - sum(sizes.values())
    sizes[f"{rest >> 20:,} MiB are in no folder of clawherd's"] = rest
    largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:_NAMED]
    return "; ".join(text for text in largest if sizes[text] >= _LEAST_NAMED_BYTES)
