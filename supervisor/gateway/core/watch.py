"""Notices when files are saved, without polling."""

import logging
import os
from collections.abc import Iterable

import trio
from inotify_simple import flags

from supervisor.base.inotify import FolderWatch

log = logging.getLogger("config")


class FileWatch:
    """Watches the files' folders, since a file that is saved by renaming is a new file."""

    def __init__(self) -> None:
        self._folders = FolderWatch()

    def follow(self, files: Iterable[str]) -> None:
        """Watch these files, and only these."""
        self._folders.clear()
        for file in {spelling for path in files for spelling in (path, os.path.realpath(path))}:
            folder, name = os.path.split(file)
            try:
                self._folders.add(file, folder, name, flags.CLOSE_WRITE | flags.MOVED_TO, folder_events=False)
            except FileNotFoundError:
                pass  # An optional file, in a folder that nobody has made.
            except OSError as error:
                log.warning("cannot watch %s (%s); run `clawherd reload` after changing it", file, error.strerror)

    async def changed(self, quiet_seconds: float) -> None:
        """Wait for a save and then for a quiet spell, since editors save in several steps."""
        await self._next_save()
        while True:
            with trio.move_on_after(quiet_seconds) as quiet:
                await self._next_save()
            if quiet.cancelled_caught:
                return

    async def _next_save(self) -> None:
        while (descriptor := self._folders.descriptor) is not None:
            await trio.lowlevel.wait_readable(descriptor)
            if self._folders.read_changed():
                return
        await trio.sleep_forever()
