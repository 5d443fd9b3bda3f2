"""Knows what has changed on disk without looking: the kernel queues events, and they are read when a turn asks."""

import errno
import logging
import os
from collections import defaultdict
from collections.abc import Hashable

from inotify_simple import INotify, flags

log = logging.getLogger("skills")

_NAMES = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.ONLYDIR | flags.MASK_ADD
_CONTENTS = _NAMES | flags.CLOSE_WRITE | flags.ATTRIB | flags.MOVE_SELF
_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG)


class Watch:
    """A subject is anything that was worked out from files. Watch each folder before reading it."""

    def __init__(self) -> None:
        self._inotify: INotify | None = None
        # For each folder, who cares about which name in it. None is every name.
        self._interests: dict[int, set[tuple[str | None, Hashable]]] = defaultdict(set)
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
        changed, self._unwatchable = self._unwatchable, set()
        for event in self._inotify.read(timeout=0) if self._inotify else ():
            folders = self._interests.values() if event.mask & flags.Q_OVERFLOW else [self._interests.get(event.wd, ())]
            for interests in folders:
                changed.update(subject for name, subject in interests if not event.name or name in (None, event.name))
        if changed:
            self._forget(changed)
        return changed

    def _forget(self, subjects: set[Hashable]) -> None:
        for descriptor, interests in list(self._interests.items()):
            interests -= {interest for interest in interests if interest[1] in subjects}
            if not interests:
                del self._interests[descriptor]

    def _add(self, subject: Hashable, folder: str, name: str | None, mask: int) -> bool:
        try:
            self._inotify = self._inotify or INotify(nonblocking=True)
            self._interests[self._inotify.add_watch(folder, mask)].add((name, subject))
        except OSError as error:
            if error.errno in _NOT_THERE:
                return False
            if not self._warned:
                log.warning("skills are read on every turn, since inotify's limit is reached: %s", error.strerror)
            self._warned = True
            self._unwatchable.add(subject)
        return True
