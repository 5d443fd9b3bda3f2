"""What transcripts say of files: which ones each session was sent, used and wrote."""

import contextlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from agentproc.protocol.messages import AssistantMessage, Message, Text, ToolResultMessage
from agentproc.sessions.entries import message_of, parse_entry
from agentproc.sessions.index import INDEX_NAME, SessionIndex
from agentproc.sessions.reader import TranscriptReader
from agentproc.workspace.files import INBOUND

_RECEIVED = re.compile(rf"{INBOUND}/[0-9a-f]{{12}}-[^\s\]\"'/]+")
_WRITTEN = re.compile(r"(?:Wrote \d+ bytes to|Replaced \d+ passages? in) (.+)")
_MAY_NAME_FILE = re.compile(rf'{INBOUND}/|"toolCall"|"Wrote |"Replaced '.encode()).search


@dataclass
class NamedFiles:
    received: set[str] = field(default_factory=set)  # below the folder that it worked in
    written: set[str] = field(default_factory=set)  # as the model typed them
    calls: list[str] = field(default_factory=list)  # each tool call's arguments, as JSON

    def add(self, message: Message) -> None:
        if isinstance(message, AssistantMessage):
            self.calls += (msgspec.json.encode(call.arguments).decode() for call in message.tool_calls)
            return
        blocks = [Text(message.content)] if isinstance(message.content, str) else message.content
        for text in (block.text for block in blocks if isinstance(block, Text)):
            # A name may end in a full stop, and so may its sentence.
            self.received.update(name for found in _RECEIVED.findall(text) for name in (found, found.rstrip(".")))
            is_change = isinstance(message, ToolResultMessage) and message.tool_name in ("write", "edit")
            if is_change and (written := _WRITTEN.fullmatch(text)):
                self.written.add(written[1])


def transcripts_by_key(folder: Path) -> dict[str, list[Path]]:
    """Archived ones too. Blocks."""
    index = SessionIndex(folder / INDEX_NAME)
    listed = {index.transcript(row): key for key in index.rows if (row := index.get(key))}
    found: dict[str, list[Path]] = {}
    for path in (folder / name for name in sorted(os.listdir(folder)) if ".jsonl" in name):
        with contextlib.suppress(OSError), TranscriptReader(path) as reader:
            header = reader.header()
            if key := listed.get(path) or (header and header.clawherd and header.clawherd.session_key):
                found.setdefault(key, []).append(path)
    return found


def named_in(transcripts: list[Path]) -> NamedFiles:
    named = NamedFiles()
    for path in transcripts:
        with contextlib.suppress(OSError), TranscriptReader(path) as reader:
            entries = (parse_entry(line) for line, _ in reader.lines() if _MAY_NAME_FILE(line))
            for message in filter(None, map(message_of, filter(None, entries))):
                named.add(message)
    return named
