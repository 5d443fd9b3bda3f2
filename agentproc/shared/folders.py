"""Opening, moving and removing folders whose path or content somebody less trusted could change."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path

FOLDER_FLAGS = os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW


@contextlib.contextmanager
def open_folder(path: str, *, create: bool = False) -> Iterator[int]:
    """A descriptor for an absolute path. A link anywhere along it raises `NotADirectoryError`."""
    folder = os.open("/", FOLDER_FLAGS)
    try:
        for name in filter(None, path.split("/")):
            if create:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            parent, folder = folder, os.open(name, FOLDER_FLAGS, dir_fd=folder)
            os.close(parent)
        yield folder
    finally:
        os.close(folder)


def remove_tree(path: Path | str) -> None:
    """Remove what is there, if anything. Unlike `shutil.rmtree`, it copes with any depth and with closed folders."""
    if _unlinked(path, None):
        return
    with _opened_up(path, None) as top:
        while names := os.listdir(top):
            for name in names:
                if not _unlinked(name, top):
                    _remove_level(name, top)
    os.rmdir(path)


def _remove_level(name: str, top: int) -> None:
    """The folders in it move up into `top`, so nothing is ever more than two levels down."""
    with _opened_up(name, top) as folder:
        for child in os.listdir(folder):
            if not _unlinked(child, folder):
                with _opened_up(child, folder):
                    os.rename(child, os.urandom(8).hex(), src_dir_fd=folder, dst_dir_fd=top)
    os.rmdir(name, dir_fd=top)


def _unlinked(name: Path | str, parent: int | None) -> bool:
    """False for a folder."""
    try:
        os.unlink(name, dir_fd=parent)
    except IsADirectoryError:
        return False
    except FileNotFoundError:
        pass
    return True


@contextlib.contextmanager
def _opened_up(name: Path | str, parent: int | None) -> Iterator[int]:
    """A descriptor for listing a folder, whose owner is first given full access. A link is not followed."""
    located = os.open(name, FOLDER_FLAGS, dir_fd=parent)
    try:
        if (mode := os.fstat(located).st_mode) & stat.S_IRWXU != stat.S_IRWXU:
            os.chmod(f"/proc/self/fd/{located}", stat.S_IMODE(mode) | stat.S_IRWXU)
        folder = os.open(".", os.O_RDONLY, dir_fd=located)
    finally:
        os.close(located)
    try:
        yield folder
    finally:
        os.close(folder)


def move_tree(source: Path, target: Path) -> None:
    """Move a file or a folder to a name that is free. If it raises `OSError`, nothing has been lost."""
    if source.is_dir() and not source.is_symlink():
        with _opened_up(source, None):  # A folder can change its parent only if it is writable.
            pass
    try:
        source.rename(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        import subprocess

        # `shutil.move` would fill in the holes of a sparse file, and overflow the stack in a deep tree.
        moved = subprocess.run(["mv", "-T", "--", source, target], capture_output=True, text=True, errors="replace")
        if moved.returncode:
            raise OSError(errno.EIO, moved.stderr.partition("\n")[0][:300], str(source)) from None
