"""What is happening in a session and is not, or not yet, in its transcript."""

import itertools
from collections import deque
from typing import Literal

from agentproc.protocol.messages import now_ms
from agentproc.protocol.reusable_event import ReusableEvent
from agentproc.protocol.turns import Notice, TextDelta, ThinkingDelta, ToolEnded, ToolOutput, ToolStarted, TurnEvent
from supervisor.base.envelope import Outcome
from supervisor.base.visible_text import Directives, visible
from supervisor.frontends.ui.entries import MAX_OUTPUT_CHARS, ChatEntry
from supervisor.frontends.ui.markdown import tree
from supervisor.gateway.turns.run import Reply, Run

_MAX_NOTES = 20


class Conversation:
    def __init__(self) -> None:
        self.watchers = 0
        self.changed = ReusableEvent()
        self.transcript_version = 0  # grows whenever the transcript may have
        self.notes: deque[ChatEntry] = deque(maxlen=_MAX_NOTES)
        self.outputs: dict[str, str] = {}  # of the run's tool calls
        self.draft = self.thought = ""  # the model's newest message
        self._draft_open = False
        self._read_id, self._read_ms = "", 0
        self._note_numbers = itertools.count()

    def follow(self, run: Run) -> None:
        if self._hear not in run.observers:
            run.observers.append(self._hear)
        self.touch(transcript=True)

    def run_ended(self) -> None:
        """An answer that was cut short is not in the transcript, but what was read of it stays on the page."""
        if self._draft_open and (text := visible(self.draft, Directives())):
            self.note(text, "assistant")
        self.outputs, self.draft, self.thought, self._draft_open = {}, "", "", False
        self.touch(transcript=True)

    def note(self, text: str, kind: Literal["note", "error", "assistant"] = "note") -> None:
        entry = ChatEntry(f"note.{next(self._note_numbers)}", kind, now_ms())
        entry.text, entry.markdown = (text, []) if kind == "error" else ("", tree(text))
        self.notes.append(entry)
        self.touch(transcript=True)

    def was_read(self, session_id: str, asked_ms: int) -> None:
        """A reset leaves the old conversation's notes behind too."""
        if self._read_id not in ("", session_id):
            self.notes = deque((note for note in self.notes if note.time > self._read_ms), _MAX_NOTES)
        self._read_id, self._read_ms = session_id, asked_ms

    def touch(self, *, transcript: bool) -> None:
        self.transcript_version += transcript
        self.changed.notify()

    def _hear(self, event: TurnEvent) -> None:
        was_open, self._draft_open = self._draft_open, isinstance(event, TextDelta | ThinkingDelta)
        if self._draft_open and not was_open:
            self.draft = self.thought = ""
        if isinstance(event, TextDelta):
            self.draft += event.text
        elif isinstance(event, ThinkingDelta):
            self.thought += event.text
        elif isinstance(event, ToolStarted | ToolEnded):
            self.outputs.setdefault(event.call_id, "")
        elif isinstance(event, ToolOutput):
            self.outputs[event.call_id] = (self.outputs.get(event.call_id, "") + event.text)[-MAX_OUTPUT_CHARS:]
        elif isinstance(event, Notice):
            self.note(event.text)
        self.touch(transcript=not (isinstance(event, ToolOutput) or (was_open and self._draft_open)))


class PageReply(Reply):
    """It needs no connection, so a turn goes on when a phone sleeps or a page is reloaded."""

    live = True

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._is_maintenance = False

    def started(self, run: Run) -> None:
        self._is_maintenance = bool(run.options.maintenance)

    async def finish(self, outcome: Outcome) -> None:
        # An answer is in the transcript, unless it is a maintenance task's.
        if text := outcome.answer if self._is_maintenance else outcome.text:
            self._conversation.note(text, "note" if outcome.kind in ("command", "answered") else "error")
        self._conversation.touch(transcript=True)
