"""Opening a folder whose path somebody less trusted could change."""

import contextlib
import os
from collections.abc import Iterator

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
