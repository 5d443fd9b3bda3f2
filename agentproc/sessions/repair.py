"""Repairing a damaged transcript, so that OpenClaw too finds every intact message in it."""

import json
import logging
import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentproc.sessions.entries import TREE_TYPES, TranscriptEntry, parse_entry
from agentproc.shared.disk import open_regular, replace_file
from agentproc.shared.set_aside import link_damaged
from agentproc.stored import UNREADABLE_JSON, well_formed

log = logging.getLogger(__name__)

_RECORD_START = re.compile(rf'\{{\s*"type":\s*"(?:session|{"|".join(TREE_TYPES)})"')


def new_entry_id() -> str:
    # Twice as long as OpenClaw's, since we do not read a whole transcript to rule out a clash.
    return secrets.token_hex(8)


def repair_transcript(path: Path, header: bytes) -> None:
    """Rewrite `path` with its intact records, linked across the gaps. The original is kept beside it.

    `header` stands in if the transcript's own is lost.
    """
    with open(open_regular(path), "rb") as file:
        records = [record for line in file if not line.isspace() for record in _records(line.strip())]
    own_header = next((line for line, entry in records if entry.type == "session" and entry.id), None)
    lines = [own_header or header, *_relinked([record for record in records if record[1].type != "session"])]
    original = link_damaged(path)
    replace_file(path, b"\n".join([*lines, b""]))
    log.warning("repaired the damaged transcript %s; the original is kept as %s", path.name, original.name)


def _records(line: bytes) -> Iterator[tuple[bytes, TranscriptEntry]]:
    """The line's record or, where a newline was lost with the damage, the whole records within it."""
    if entry := parse_entry(line):
        yield line.removeprefix(b"\xef\xbb\xbf"), entry
        return
    text = line.decode(errors="replace")
    position = 0
    while start := _RECORD_START.search(text, position):
        try:
            fields, position = json.JSONDecoder(strict=False).raw_decode(text, start.start())
        except UNREADABLE_JSON:
            position = start.end()
            continue
        # An object that is followed by the rest of another was a part of it, such as a tool's arguments.
        if text[position : position + 1] not in ("}", "]", ",") and (entry := parse_entry(well_formed(fields))):
            yield well_formed(fields), entry


def _relinked(records: list[tuple[bytes, TranscriptEntry]]) -> Iterator[bytes]:
    seen: set[str] = set()
    successors: dict[str | None, str] = {}  # a lost entry's id, and that of its child
    previous: str | None = None
    for line, entry in records:
        changes: dict[str, Any] = {}
        entry_id = entry.id or new_entry_id()
        if not entry.id:
            changes = {"id": entry_id, "parentId": previous}
        elif isinstance(entry.parent_id, str) and entry.parent_id not in seen:
            changes["parentId"] = previous
            successors.setdefault(entry.parent_id, entry_id)
        if entry.type == "leaf" and entry.target_id and entry.target_id not in seen:
            changes["targetId"] = previous
        if entry.first_kept_entry_id in successors:
            changes["firstKeptEntryId"] = successors[entry.first_kept_entry_id]
        seen.add(entry_id)
        previous = entry_id
        yield well_formed(json.loads(line.decode(errors="replace")) | changes) if changes else line
