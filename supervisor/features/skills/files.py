"""Reading folders that an agent can write: no link is followed unchecked, and nothing blocks."""

import contextlib
import itertools
import os
from typing import BinaryIO

from agentproc.shared.disk import open_regular
from agentproc.shared.folders import open_folder

MAX_ENTRIES = 10_000


def entries(folder: str) -> dict[str, os.stat_result]:
    """What is in a folder, by name and in order. Its path must hold no link."""
    with open_folder(folder) as located:
        descriptor = os.open(".", os.O_RDONLY | os.O_DIRECTORY, dir_fd=located)
    found = {}
    try:
        with os.scandir(descriptor) as listing:
            for entry in itertools.islice(listing, MAX_ENTRIES):
                with contextlib.suppress(FileNotFoundError):
                    found[entry.name] = entry.stat(follow_symlinks=False)
    finally:
        os.close(descriptor)
    return dict(sorted(found.items()))


def open_without_links(path: str) -> BinaryIO:
    """Raises `OSError` for anything but a regular file whose path holds no link."""
    folder, name = os.path.split(path)
    with open_folder(folder) as located:
        return open(open_regular(name, dir_fd=located), "rb")


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")
