"""The `read` tool: a page of text, a picture, or a folder's names."""

import heapq
import os
from typing import BinaryIO

import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.tools import ToolResult
from agentproc.tools import files, images
from agentproc.tools.arguments import Read
from agentproc.tools.places import DirectoryEntry, Places, scan

MAX_LINES = 2000
_SNIFF_BYTES = 8192
_SKIP_BYTES = 1024 * 1024
_NOT_UTF_8 = "[This file is not UTF-8: \ufffd stands for other bytes. Convert it, as with iconv, before you rewrite it]"


def read(places: Places, args: Read, max_bytes: int, image_pixels: int | None) -> ToolResult:
    """Runs in a worker thread. `image_pixels` is None for a model that cannot see."""
    with files.named(args.path), places.locate(args.path, "read") as entry:
        try:
            file = files.open_entry(entry)
        except IsADirectoryError:
            return ToolResult.of_text(_listing(entry, args, max_bytes))
        with file:
            start = file.read(_SNIFF_BYTES)
            file.seek(0)
            if images.is_image(start):
                if image_pixels is None:
                    raise CallFailed(f"{args.path} is an image, and this model takes none")
                return images.view(files.read_all(file, args.path, images.MAX_FILE_BYTES), args.path, image_pixels)
            if b"\0" in start or start.startswith(b"%PDF-"):
                size = os.fstat(file.fileno()).st_size
                raise CallFailed(f"{args.path} is not UTF-8 text or a known image ({size:,} bytes); convert it first")
            return ToolResult.of_text(_page(file, args, max_bytes))


def _page(file: BinaryIO, args: Read, max_bytes: int) -> str:
    first = max(args.offset, 1)
    skipped = _skip_lines(file, first - 1)
    data = file.read(max_bytes + 1)
    if not data:
        if first > 1:
            raise CallFailed(f"offset {first} is past the end of {args.path}, which has {skipped} lines")
        return "(empty file)"
    limit = min(args.limit or MAX_LINES, MAX_LINES)
    *lines, rest = data[:max_bytes].split(b"\n", limit)
    if len(data) <= max_bytes and (len(lines) < limit or not rest):
        return _text(data)
    if not lines:
        return f"{_decode(rest)}\n\n[Line {first} is cut at {max_bytes:,} bytes. Later lines: offset={first + 1}]"
    page = _text(b"\n".join(lines) + b"\n")
    return f"{page}\n[Lines {first}-{first + len(lines) - 1}. Continue with offset={first + len(lines)}]"


def _text(data: bytes) -> str:
    """Unwarned, a model would write the placeholders back over a spreadsheet's accented letters."""
    text = _decode(data)
    return f"{_NOT_UTF_8}\n{text}" if text.count("\ufffd") > data.count("\ufffd".encode()) else text


def _decode(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _skip_lines(file: BinaryIO, count: int) -> int:
    """Move past `count` lines, or all there are, and return how many that was."""
    skipped = 0
    unfinished = False
    while skipped < count and (block := file.read(_SKIP_BYTES)):
        trio.from_thread.check_cancelled()
        if skipped + (found := block.count(b"\n")) >= count:
            file.seek(-len(block.split(b"\n", count - skipped)[-1]), os.SEEK_CUR)
            return count
        skipped += found
        unfinished = not block.endswith(b"\n")
    return skipped + unfinished


def _listing(entry: DirectoryEntry, args: Read, max_bytes: int) -> str:
    first = max(args.offset, 1)
    last = first - 1 + min(args.limit or MAX_LINES, MAX_LINES)
    with scan(entry) as found:
        names = heapq.nsmallest(last + 1, (item.name + "/" * item.is_dir(follow_symlinks=False) for item in found))
    shown = os.fsencode("".join(f"{name}\n" for name in names[first - 1 : last]))[:max_bytes].split(b"\n")[:-1]
    text = _decode(b"\n".join(shown)) or "(nothing in this folder)"
    following = first + len(shown)
    return f"{text}\n\n[Continue with offset={following}]" if following <= len(names) else text
