"""The terminal: finished lines go to its scrollback, and below them stand what is still changing and the input."""

import asyncio
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.styles import Style

from supervisor.base.output import printable
from supervisor.cli.terminal.markup import TerminalMarkup, wrap

# Only the terminal's own colours, which suit both light and dark themes.
_STYLE = Style.from_dict(
    {"you": "bold ansigreen", "strong": "bold", "code": "ansicyan", "quiet": "ansibrightblack", "error": "ansired"}
)
_PROMPT = "> "
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_FRAME_SECONDS = 0.1
_REDRAW_SECONDS = 0.05
_PREVIEW_CHARACTERS = 1000  # A line that is still growing shows between one and two times this much of its end.
_OUTPUT_LINES = 4
_OUTPUT_CHARACTERS = 4000


class _Commands(Completer):
    def __init__(self, summaries: Mapping[str, str]) -> None:
        self._summaries = summaries

    def get_completions(self, document: Document, _event: CompleteEvent) -> Iterable[Completion]:
        typed = document.text_before_cursor
        for name, summary in sorted(self._summaries.items()) if typed.startswith("/") else ():
            if f"/{name}".startswith(typed.lower()):
                yield Completion(f"/{name}", -len(typed), display_meta=summary)


class Screen:
    """Every text given to it is stripped of control characters."""

    def __init__(self, keys: KeyBindings, commands: Mapping[str, str], history: Path) -> None:
        history.touch(mode=0o600)
        self._session = PromptSession[str](
            self._changing_part,
            key_bindings=keys,
            history=FileHistory(history),
            completer=_Commands(commands),
            reserve_space_for_menu=0,
            prompt_continuation=" " * len(_PROMPT),
            multiline=True,
            style=_STYLE,
            erase_when_done=True,
            enable_suspend=True,
        )
        self._app = self._session.app
        self._app.min_redraw_interval = _REDRAW_SECONDS
        self._app.before_render += self._print_finished
        if isinstance(self._app.output, Vt100_Output):
            self._app.output.enable_cpr = False  # only a toolbar needs it, and some terminals never answer
        self._session.default_buffer.on_text_changed += self._make_room_for_menu
        self._markup = TerminalMarkup()
        self._finished: StyleAndTextTuples = []  # lines that go to the scrollback at the next redraw
        self._partial_line = ""
        self._tool_output = ""
        self._status = ""
        self._status_since: float | None = None
        self._after_gap = True

    async def run(self, begin: Callable[[], None]) -> None:
        """Until `close` or Ctrl-D."""
        with suppress(EOFError):
            await self._session.prompt_async(pre_run=begin)
        self.end_message()
        self._print_finished(self._app)

    def close(self) -> None:
        if not self._app.is_done:
            self._app.exit()

    def put_back(self, text: str) -> None:
        """Add it to what is being typed."""
        buffer = self._session.default_buffer
        buffer.text = f"{buffer.text}\n{text}" if buffer.text else text
        buffer.cursor_position = len(buffer.text)

    def echo(self, text: str) -> None:
        """Show what the user said."""
        self.gap()
        self._print([("class:you", _PROMPT), ("class:strong", printable(text).replace("\n", "\n  "))])
        self.gap()

    def note(self, text: str, style: str = "quiet") -> None:
        self.end_message()
        for line in printable(text).split("\n"):
            self._print(wrap([(f"class:{style}", line)], self._width, 2))

    def gap(self) -> None:
        if not self._after_gap:
            self._print([])

    def stream(self, text: str) -> None:
        first, *more = printable(text).split("\n")
        *lines, self._partial_line = self._partial_line + first, *more
        for line in lines:
            self._print(self._markup.finish_line(line, self._width))
        self._app.invalidate()

    def end_message(self) -> None:
        if self._partial_line:
            self.stream("\n")
        self._markup = TerminalMarkup()

    def show_tool_output(self, text: str | None) -> None:
        """Add to the few lines that stand while a tool runs, or with None take them away."""
        self._tool_output = "" if text is None else (self._tool_output + printable(text))[-_OUTPUT_CHARACTERS:]
        self._app.invalidate()

    def show_status(self, text: str, *, busy: bool = False) -> None:
        self._status = printable(text)
        if not busy:
            self._status_since = None
        elif not self._status_since:
            self._status_since = time.monotonic()
            self._app.create_background_task(self._spin(self._status_since))
        self._app.invalidate()

    async def _spin(self, since: float) -> None:
        while self._status_since == since:
            await asyncio.sleep(_FRAME_SECONDS)
            self._app.invalidate()

    @property
    def _width(self) -> int:
        return self._app.output.get_size().columns

    def _print(self, line: StyleAndTextTuples) -> None:
        self._finished += [*line, ("", "\n")]
        self._after_gap = not any(fragment[1] for fragment in line)
        self._app.invalidate()

    def _print_finished(self, _app: object) -> None:
        if self._finished:
            # `run_in_terminal` would leave raw mode, and keys typed just then would be echoed into the text.
            self._app.renderer.erase()
            self._app.print_text(self._finished, _STYLE)
            self._finished = []

    def _make_room_for_menu(self, _buffer: object) -> None:
        text = self._session.default_buffer.text
        self._session.reserve_space_for_menu = 8 if text.startswith("/") and " " not in text else 0

    def _changing_part(self) -> StyleAndTextTuples:
        part: StyleAndTextTuples = []
        if self._partial_line:
            unseen = max(len(self._partial_line) // _PREVIEW_CHARACTERS - 1, 0) * _PREVIEW_CHARACTERS
            part += [*self._markup.preview("…" * bool(unseen) + self._partial_line[unseen:], self._width), ("", "\n")]
        for line in self._tool_output.expandtabs().splitlines()[-_OUTPUT_LINES:]:
            part.append(("class:quiet", f"    {line}"[: self._width - 1] + "\n"))
        if part or not self._after_gap:
            part.append(("", "\n"))
        if self._status_since:
            elapsed = time.monotonic() - self._status_since
            part.append(("class:quiet", f"{_SPINNER[int(elapsed / _FRAME_SECONDS) % len(_SPINNER)]} {elapsed:.0f}s "))
        if self._status:
            part.append(("class:quiet", f"{self._status}\n"))
        return [*part, ("class:you", _PROMPT)]
