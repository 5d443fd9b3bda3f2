"""Knows what has changed on disk without looking: the kernel queues events, and they are read when a turn asks."""

import errno
import logging
import os
from collections.abc import Hashable

from inotify_simple import flags

from supervisor.base.inotify import FolderWatch

log = logging.getLogger("skills")

_NAMES = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.ONLYDIR
_CONTENTS = _NAMES | flags.CLOSE_WRITE | flags.ATTRIB | flags.MOVE_SELF
_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG)


class Watch:
    """A subject is anything that was worked out from files. Watch each folder before reading it."""

    def __init__(self) -> None:
        self._folders = FolderWatch()
        self._unwatchable: set[Hashable] = set()
        self._warned = False

    def contents(self, subject: Hashable, folder: str, name: str | None = None) -> None:
        self._add(subject, folder, name, _CONTENTS)

    def presence(self, subject: Hashable, path: str) -> None:
        """Notice when `path` is made, removed or replaced."""
        folder, name = os.path.split(path)
        while name and not self._add(subject, folder, name, _NAMES):
            folder, name = os.path.split(folder)

    def take_changed(self) -> set[Hashable]:
        """The subjects that are out of date. They are no longer watched."""
        changed = self._unwatchable | self._folders.read_changed()
        self._unwatchable = set()
        if changed:
            self._folders.forget(changed)
        return changed

    def _add(self, subject: Hashable, folder: str, name: str | None, mask: int) -> bool:
        try:
            self._folders.add(subject, folder, name, mask, folder_events=True)
        except OSError as error:
            if error.errno in _NOT_THERE:
                return False
            if not self._warned:
                log.warning("skills are read on every turn, since inotify's limit is reached: %s", error.strerror)
            self._warned = True
            self._unwatchable.add(subject)
        return True
