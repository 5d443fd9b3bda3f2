"""The chat at a terminal. The input line stays open while the agent works."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import TypeVar

import msgspec
from prompt_toolkit.filters import is_searching
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from agentproc.protocol import turns
from agentproc.protocol.frames import CallFailed
from supervisor.base.envelope import Outcome
from supervisor.cli.terminal.plain import tool_line
from supervisor.cli.terminal.screen import Screen
from supervisor.features.terminal.conversation import EXIT_COMMANDS, Opening, TerminalSession
from supervisor.gateway.control.client import is_running

T = TypeVar("T")

_OWN_COMMANDS = {
    "agent": "Talk to another agent.",
    "session": "Go to another conversation.",
    "exit": "Leave the chat.",
}
_KEYS = "/help lists the commands. Alt-Enter adds a line. Ctrl-D leaves."
_WORKING = "Ctrl-C stops it; a message steers it"
_RECONNECT_SECONDS = 0.25
# Each message has a connection of its own, so those typed ahead need a gap to arrive in order.
_SPACING_SECONDS = 0.05


class InteractiveChat:
    def __init__(self, conversation: TerminalSession, history_limit: int) -> None:
        self._conversation = conversation
        self._history_limit = history_limit
        self._opening = conversation.open(history_limit)
        commands = self._opening.commands | _OWN_COMMANDS
        self._screen = Screen(self._keys(), commands, conversation.paths.own / "terminal-history")
        self._tasks: set[asyncio.Task[None]] = set()
        self._unsent: set[asyncio.Task[None]] = set()
        self._turn_to_send = asyncio.Lock()
        self._streamed = False
        self._warned_of_exit = False
        self._listening: asyncio.Task[None] | None = None

    def run(self, first_message: str | None) -> None:
        def begin() -> None:
            self._show_opening(self._opening)
            self._listening = asyncio.create_task(self._listen())
            if first_message:
                self._submit(first_message)

        asyncio.run(self._screen.run(begin))

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()

        @keys.add("enter", filter=~is_searching)
        def send(event: KeyPressEvent) -> None:
            if text := event.current_buffer.text.rstrip().encode(errors="replace").decode():
                event.current_buffer.text = text
                event.current_buffer.reset(append_to_history=True)
                self._submit(text)

        @keys.add("escape", "enter")
        def add_line(event: KeyPressEvent) -> None:
            event.current_buffer.insert_text("\n")

        @keys.add("c-c", filter=~is_searching)
        @keys.add("<sigint>")
        def interrupt(event: KeyPressEvent) -> None:
            if self._tasks:
                self._stop()
            elif event.current_buffer.text:
                event.current_buffer.reset()
            elif event.is_repeat and self._warned_of_exit:
                self._screen.close()
            else:
                self._screen.show_status("Ctrl-C again leaves.")
                self._warned_of_exit = True
                return
            self._warned_of_exit = False

        return keys

    def _submit(self, text: str) -> None:
        self._screen.echo(text)
        command, _, argument = text.strip().partition(" ")
        if text.strip().lower() in EXIT_COMMANDS:
            self._screen.close()
        elif command in ("/agent", "/session"):
            self._begin(self._switch(command, argument.strip()))
        else:
            self._unsent.add(self._begin(self._send(text)))

    def _stop(self) -> None:
        sent = self._tasks - self._unsent
        for task in self._unsent:
            task.cancel()
        if sent:
            self._begin(self._send_stop())
        else:
            self._screen.note("Not sent.")

    def _begin(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            self._unsent.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self._screen.note(str(error), "error")
            if not self._tasks:
                self._screen.show_tool_output(None)
                self._screen.show_status("")

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(ended)
        self._screen.show_status(_WORKING, busy=True)
        return task

    async def _send(self, text: str) -> None:
        loop = asyncio.get_running_loop()

        def on_event(event: turns.TurnEvent) -> None:
            loop.call_soon_threadsafe(self._show_event, event)

        is_queued = len(self._tasks) > 1
        try:
            async with self._turn_to_send:
                while not is_running(self._conversation.paths):
                    self._screen.show_status("waiting for the gateway to come back; Ctrl-C gives up", busy=True)
                    await asyncio.sleep(_RECONNECT_SECONDS)
                self._screen.show_status(_WORKING, busy=True)
                self._unsent.discard(asyncio.current_task())
                answer = _in_thread(partial(self._conversation.say, text, on_event, live=True))
                await asyncio.sleep(_SPACING_SECONDS)
            outcome = await answer
        except (CallFailed, OSError):
            self._screen.put_back(text)
            raise
        self._show_outcome(outcome)
        # Whoever stops a turn means to drop its message, but not those typed since.
        if outcome.kind in ("postponed", "dropped") or (outcome.kind == "stopped" and is_queued):
            self._screen.put_back(text)
        if text.strip() == "/help":
            self._screen.stream("".join(f"- /{name}: {summary}\n" for name, summary in _OWN_COMMANDS.items()))

    async def _listen(self) -> None:
        loop = asyncio.get_running_loop()

        def on_said(said: tuple[str, str]) -> None:
            session_key, text = said
            if session_key == self._opening.session_key:
                with suppress(CallFailed, OSError):
                    self._conversation.confirm_shown(session_key)
                loop.call_soon_threadsafe(self._show_unasked, text)

        while True:
            with suppress(CallFailed, OSError):
                await _in_thread(partial(self._conversation.listen, on_said))
            await asyncio.sleep(_RECONNECT_SECONDS)

    def _show_unasked(self, text: str) -> None:
        self._screen.end_message()
        self._screen.gap()
        self._screen.stream(text)
        self._screen.end_message()

    async def _send_stop(self) -> None:
        async with self._turn_to_send:
            outcome = await _in_thread(partial(self._conversation.say, "/stop", lambda _event: None, live=False))
        self._screen.note(outcome.text)

    async def _switch(self, command: str, name: str) -> None:
        if len(self._tasks) > 1:
            raise CallFailed("A turn is running. Let it end, or stop it with Ctrl-C.")
        agent_id, key = self._opening.agent_id, name or self._opening.session_key
        if name and command == "/agent":
            agent_id, key = name, "main"
        conversation = msgspec.structs.replace(
            self._conversation, agent_id=None if key.startswith("agent:") else agent_id, session_key=key
        )
        async with self._turn_to_send:
            self._opening = await _in_thread(partial(conversation.open, self._history_limit if name else 0))
            self._conversation = conversation
        self._show_opening(self._opening)

    def _show_opening(self, opening: Opening) -> None:
        for said in opening.earlier:
            if said.by_user:
                self._screen.echo(said.text)
            else:
                self._screen.stream(said.text)
                self._screen.end_message()
        self._screen.gap()
        self._screen.note(f"clawherd · {opening.session_key} · {opening.model_ref or 'no model'}", "strong")
        self._screen.note(_KEYS)

    def _show_event(self, event: turns.TurnEvent) -> None:
        screen = self._screen
        match event:
            case turns.TextDelta(text):
                screen.stream(text)
                self._streamed = True
            case turns.MessageEnded(text):
                screen.stream("" if self._streamed else text)
                screen.end_message()
                self._streamed = False
            case turns.ToolStarted():
                screen.note(tool_line(event))
            case turns.ToolOutput(text=text):
                screen.show_tool_output(text)
            case turns.ToolEnded(is_error=failed):
                screen.show_tool_output(None)
                if failed:
                    screen.note("  failed", "error")
            case turns.Notice(text):
                screen.note(text)

    def _show_outcome(self, outcome: Outcome) -> None:
        if outcome.kind == "command":
            self._screen.end_message()
            self._screen.stream(f"{outcome.text}\n")
        elif outcome.text:
            self._screen.note(outcome.text, "error")
        elif outcome.result and outcome.result.cut_short:
            self._screen.note("The answer reached the model's output limit.")


def _in_thread(call: Callable[[], T]) -> asyncio.Future[T]:
    """Unlike `asyncio.to_thread`, it does not hold up the exit. Hanging up is what stops an unfinished turn."""
    result = concurrent.futures.Future[T]()
    result.set_running_or_notify_cancel()

    def work() -> None:
        try:
            result.set_result(call())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return asyncio.wrap_future(result)
