"""Learns from the kernel which files have changed, without polling."""

from collections import defaultdict
from collections.abc import Container, Hashable
from typing import NamedTuple

from inotify_simple import Event, INotify, flags


class _Subscription(NamedTuple):
    subject: Hashable
    name: str | None
    folder_events: bool

    def matches(self, event: Event) -> bool:
        return self.name in (None, event.name) if event.name else self.folder_events


class FolderWatch:
    """Maps changes in folders to subjects, which are whatever the caller derives from the files.

    It owns one inotify descriptor, opened by the first `add`. Events queue in the kernel until `read_changed`.
    """

    def __init__(self) -> None:
        self._inotify: INotify | None = None
        self._interests: dict[int, set[_Subscription]] = defaultdict(set)  # by watch descriptor

    @property
    def descriptor(self) -> int | None:
        """It is readable while events are queued."""
        return self._inotify.fileno() if self._inotify else None

    def add(self, subject: Hashable, folder: str, name: str | None, mask: int, *, folder_events: bool) -> None:
        """Watch one name in `folder`, or every name if None. Raises `OSError`.

        With `folder_events`, what happens to the folder itself, such as its removal, also changes the subject.
        """
        self._inotify = self._inotify or INotify(nonblocking=True)
        watch = self._inotify.add_watch(folder, mask | flags.MASK_ADD)
        self._interests[watch].add(_Subscription(subject, name, folder_events))

    def read_changed(self) -> set[Hashable]:
        """The subjects that changed since the last call, or all of them if the kernel dropped events. Never blocks."""
        changed: set[Hashable] = set()
        for event in self._inotify.read(timeout=0) if self._inotify else ():
            if event.mask & flags.Q_OVERFLOW:
                changed.update(each.subject for interests in self._interests.values() for each in interests)
            else:
                changed.update(each.subject for each in self._interests.get(event.wd, ()) if each.matches(event))
        return changed

    def forget(self, subjects: Container[Hashable]) -> None:
        for watch, interests in list(self._interests.items()):
            interests -= {each for each in interests if each.subject in subjects}
            if not interests:
                del self._interests[watch]

    def clear(self) -> None:
        self._interests.clear()
