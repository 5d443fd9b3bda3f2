"""Lists, reads and writes workspace files for the owner's editor."""

import hashlib
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import trio

from agentproc.protocol.file_browser import (
    CONFLICT,
    Folder,
    FolderItem,
    ListFolder,
    ReadTextFile,
    TextFile,
    WriteTextFile,
)
from agentproc.protocol.frames import CallFailed
from agentproc.protocol.link import Handlers
from agentproc.protocol.tools import Mount
from agentproc.shared.threads import run_in_thread
from agentproc.tools import files
from agentproc.tools.places import MountedPlaces, Places, scan

MAX_BYTES = 2 * 1024 * 1024
MAX_ITEMS = 1000


def add_handlers(handlers: Handlers, workspace: str) -> None:
    one_at_a_time = trio.Lock()  # so that of two saves of one revision, the second is refused

    async def answer(work: Callable[[Places, Any], object], request: Any) -> object:
        mount = Mount(os.path.realpath(workspace), workspace, writable=True)
        places = MountedPlaces([mount], workspace, workspace, "the workspace")
        try:
            async with one_at_a_time:
                return await run_in_thread(work, places, request)
        except OSError as error:
            raise CallFailed(f"{request.path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise CallFailed(f"{request.path} is not UTF-8 text, so it cannot be edited here") from None
        except ValueError:
            raise CallFailed(f"{request.path!r} is not a path") from None

    handlers.add(ListFolder, partial(answer, _list))
    handlers.add(ReadTextFile, partial(answer, _read))
    handlers.add(WriteTextFile, partial(answer, _write))


def _list(places: Places, request: ListFolder) -> Folder:
    with places.locate(request.path, "read") as entry, scan(entry) as found:
        items = [FolderItem(os.fsencode(each.name).decode(errors="replace"), each.is_dir()) for each in found]
    items.sort(key=lambda item: (not item.is_folder, item.name.casefold()))
    return Folder(items[:MAX_ITEMS], len(items))


def _read(places: Places, request: ReadTextFile) -> TextFile:
    data, _ = files.load(places, request.path, MAX_BYTES)
    return TextFile(data.decode(), _revision(data))


def _write(places: Places, request: WriteTextFile) -> TextFile:
    if len(data := request.text.encode()) > MAX_BYTES:
        raise CallFailed(f"the text is over the limit of {MAX_BYTES:,} bytes")
    try:
        current = _revision(files.load(places, request.path, MAX_BYTES)[0])
    except FileNotFoundError:
        current = None
    if current != request.revision:
        what = "has changed since you opened it" if request.revision else "already exists"
        raise CallFailed(f"{request.path} {what}, so nothing was saved", CONFLICT)
    files.store(places, request.path, data)
    return TextFile(request.text, _revision(data))


def _revision(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
