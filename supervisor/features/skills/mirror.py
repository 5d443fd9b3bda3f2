"""Makes a folder of ours a copy of a skill's, changing only what differs."""

import os
import shutil
import stat
from collections.abc import Callable
from pathlib import Path

from supervisor.features.skills.files import entries, is_within, open_without_links

MAX_BYTES = 256 << 20
MAX_FILES = 20_000
_MAX_DEPTH = 24


class Mirror:
    """Its limits cover all that one instance copies. Special files, and links that leave the skill, are left out."""

    def __init__(self, before_reading: Callable[[str], None] = lambda _folder: None) -> None:
        self._before_reading = before_reading
        self._bytes_left = MAX_BYTES
        self._files_left = MAX_FILES

    def copy(self, source: str, copy: Path) -> None:
        """Raises `OSError`. `source` must hold no link."""
        room = self._bytes_left, self._files_left
        try:
            self._mirror(source, copy, source)
        except OSError:
            self._bytes_left, self._files_left = room
            raise

    def _mirror(self, source: str, copy: Path, top: str) -> None:
        self._before_reading(source)
        make_folder(copy)
        kept = set()
        for name, status in entries(source).items():
            path = f"{source}/{name}"
            self._spend(status.st_size)
            if stat.S_ISDIR(status.st_mode) and name != ".git" and path.count("/") - top.count("/") < _MAX_DEPTH:
                self._mirror(path, copy / name, top)
            elif stat.S_ISREG(status.st_mode):
                _copy_file(path, copy / name, status)
            elif stat.S_ISLNK(status.st_mode) and is_within(target := os.path.realpath(path), top):
                _remove(copy / name)
                (copy / name).symlink_to(os.path.relpath(target, source))
            else:
                continue
            kept.add(name)
        keep_only(copy, kept)

    def _spend(self, size: int) -> None:
        self._bytes_left -= size
        self._files_left -= 1
        if self._bytes_left < 0 or self._files_left < 0:
            raise OSError(0, f"skills are copied up to {MAX_BYTES >> 20} MiB and {MAX_FILES} files")


def _copy_file(source: str, copy: Path, status: os.stat_result) -> None:
    """A copy's time is that of its source's last change of any kind, which no program can set back."""
    if not copy.is_symlink() and copy.is_file():
        old = copy.stat()
        if (old.st_mtime_ns, old.st_size) == (status.st_ctime_ns, status.st_size):
            return
    with open_without_links(source) as file:
        data = file.read(status.st_size)
    _remove(copy)
    copy.write_bytes(data)
    copy.chmod(0o755 if status.st_mode & 0o100 else 0o644)
    os.utime(copy, ns=(status.st_ctime_ns, status.st_ctime_ns))


def make_folder(folder: Path) -> None:
    if folder.is_symlink() or not folder.is_dir():
        _remove(folder)
        folder.mkdir(parents=True)
    folder.chmod(0o755)  # A container's user may be another.


def keep_only(folder: Path, names: set[str]) -> None:
    for name in set(os.listdir(folder)) - names:
        _remove(folder / name)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
