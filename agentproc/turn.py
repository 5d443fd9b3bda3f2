"""One turn in one session: the inputs, the model with its fallbacks, and the tools, joined to the tool loop."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import msgspec

from agentproc.loop import converse
from agentproc.prompt.preface import preface
from agentproc.prompt.system import SystemPrompt
from agentproc.protocol.frames import CallFailed, unpack
from agentproc.protocol.lifecycle import AgentSpec
from agentproc.protocol.link import Link
from agentproc.protocol.messages import (
    AssistantMessage,
    Cost,
    Image,
    Message,
    Text,
    ToolCall,
    ToolResultMessage,
    Usage,
    UserMessage,
)
from agentproc.protocol.models import ModelSpec
from agentproc.protocol.tools import AGENT_TOOLS, CallTool, CheckTool, ToolDefinition, ToolResult
from agentproc.protocol.turns import (
    SILENT_REPLY,
    YIELDED,
    MessageEnded,
    ModelChoice,
    Notice,
    Nudge,
    RunTurn,
    TakeSteering,
    TextDelta,
    ToolEnded,
    ToolOutput,
    ToolStarted,
    TurnEvent,
    TurnResult,
    UserInput,
)
from agentproc.providers.base import ModelError, OnDelta, Prompt
from agentproc.providers.completion import complete
from agentproc.providers.schemas import broken_bound
from agentproc.sessions.context import usable
from agentproc.sessions.session import Session
from agentproc.sessions.window.chores import compact_now, describe_context
from agentproc.sessions.window.keeper import Services, WindowKeeper
from agentproc.sessions.window.memory_flush import MemoryFlushTurn
from agentproc.tools.toolbox import Toolbox, summarize

log = logging.getLogger(__name__)

_NO_ROOM_TO_ANSWER = "The model used up its output limit before it answered. Lower /think, or raise its maxTokens."
_OVER_BUDGET = ("budget", "budget_again")
_LEFT_TO_CALLER = ToolResult.of_text("The caller runs this tool. Its result comes in the next message.")


@dataclass
class Agent:
    """What all the turns of one agent share."""

    spec: AgentSpec
    link: Link
    prompt: SystemPrompt
    toolbox: Toolbox
    nudges: int = 0

    def note(self, nudge: Nudge) -> None:
        self.nudges = nudge.count


class Turn:
    def __init__(self, agent: Agent, request: RunTurn, session: Session, emit: Callable[[TurnEvent], None]) -> None:
        self._agent = agent
        self._request = request
        self._session = session
        self._emit = emit
        self._choices = list(request.choices)
        self._supervisor_tools = _definitions(bytes(request.supervisor_tools))
        self._client_tools = {tool.name for tool in request.client_tools}
        self._keeper = self._new_keeper()
        self._notices: list[str] = []
        self._blank_replies: list[AssistantMessage] = []  # The session's context leaves these out.

    @property
    def _choice(self) -> ModelChoice:
        return self._choices[0]

    @property
    def _nudged(self) -> bool:
        return self._agent.nudges > self._request.nudges

    async def run(self) -> TurnResult:
        if self._request.chore:
            return await self._do_chore()
        exchanges: list[Message] = []
        # After a crash, an input that has its answer may come again together with one that has none.
        for given in self._request.inputs:
            if given.id not in _input_ids(exchanges):
                exchanges += await self._answer(given)
        await self._session.sync()
        return self._result([*exchanges, *self._blank_replies])

    async def _answer(self, given: UserInput) -> Sequence[Message]:
        so_far = _exchange(self._session.since(given.id) or [])
        if not (_is_answered(so_far) or _has_yielded(so_far)):
            for message in await self._unseen(self._request.inputs):
                self._session.append(message)
            await converse(self._session, self, self._request.max_repeats)
        return _exchange(self._session.since(given.id) or [])

    async def ask(self) -> AssistantMessage:
        failures: list[str] = []  # The first model's is the one that its owner most needs to hear.
        while True:
            try:
                message = await self._complete_within_window()
            except ModelError as error:
                failures.append(str(error))
                if len(self._choices) == 1 or error.kind in _OVER_BUDGET or (error.partial and self._request.live):
                    raise CallFailed("\nFallback: ".join(failures), error.kind) from error
                log.warning("falling back to %s: %s", self._choices[1].model.ref, error)
                del self._choices[0]
                self._keeper = self._new_keeper()
            else:
                self._emit(MessageEnded(message.text))
                if not usable(message):
                    self._blank_replies.append(message)
                    if message.stop_reason == "length":
                        self._tell(_NO_ROOM_TO_ANSWER)
                return message

    async def use(self, call: ToolCall) -> ToolResult:
        if self._is_for_caller(call):
            return _LEFT_TO_CALLER
        self._emit(ToolStarted(call.id, call.name, summarize(call)))
        try:
            result = await self._run_tool(call)
        except CallFailed as refusal:
            result = ToolResult.of_text(str(refusal), is_error=True)
        self._emit(ToolEnded(call.id, result.is_error))
        return result

    async def steering(self) -> list[UserMessage]:
        if not self._nudged:
            return []
        return await self._unseen(await self._agent.link.call(TakeSteering(self._request.run_id)))

    def ends_turn(self, message: AssistantMessage) -> bool:
        return any(map(self._is_for_caller, message.tool_calls)) or _has_yielded(self._session.messages)

    async def _complete_within_window(self) -> AssistantMessage:
        keeper, prompt = self._keeper, self._prompt()
        prompt.has_fallback = len(self._choices) > 1
        budget = keeper.budget(prompt)
        self._session.facts["contextTokens"] = budget.window
        if self._can_keep_notes() and keeper.take_memory_flush(budget):
            await self._flush_memory(prompt)
        await keeper.make_room(budget)
        while True:
            prompt.messages = self._session.messages
            try:
                message = await self._complete(self._choice.model, prompt, self._emit if self._request.live else None)
            except ModelError as error:
                if error.kind != "overflow" or error.partial:
                    raise
                await keeper.recover(budget, error)
            else:
                keeper.answered()
                return message

    async def _complete(self, model: ModelSpec, prompt: Prompt, on_delta: OnDelta | None = None) -> AssistantMessage:
        return await complete(self._agent.link, self._request.run_id, model, prompt, on_delta)

    def _prompt(self) -> Prompt:
        request, session = self._request, self._session
        system = self._agent.prompt.build(request, self._choice)
        return Prompt(system, self._tools(), session.messages, session.encoded, request.sampling, session.id)

    def _new_keeper(self) -> WindowKeeper:
        services = Services(self._complete, self._tell)
        return WindowKeeper(self._session, self._choice.model, self._agent.spec.sessions, services)

    def _tell(self, text: str) -> None:
        """A caller that is not live hears only the result."""
        if self._request.live:
            self._emit(Notice(text))
        else:
            self._notices.append(text)

    def _can_keep_notes(self) -> bool:
        request, choice = self._request, self._choice
        lasting = request.audience in ("private", "group") and not choice.model.small
        return lasting and "write" in choice.tools and self._agent.prompt.writable(request.sandbox)

    async def _flush_memory(self, prompt: Prompt) -> None:
        spec = self._agent.spec
        model = spec.sessions.compaction.memory_flush.model or self._choice.model
        # Nobody hears this exchange, so a group's may add to the notes too.
        use = partial(self._run_tool, request=msgspec.structs.replace(self._request, private_paths=()))
        await MemoryFlushTurn(spec, prompt, partial(self._complete, model), use).run()

    async def _do_chore(self) -> TurnResult:
        request, session, prompt = self._request, self._session, self._prompt()
        budget = self._keeper.budget(prompt)
        if request.chore == "compact":
            text = await compact_now(session, self._keeper, budget, request.inputs[0].text)
        else:
            text = describe_context(session, prompt, budget, self._agent.prompt.files(request, self._choice))
        if request.live:
            self._emit(TextDelta(text))
        self._emit(MessageEnded(text))
        return TurnResult(session.id, [text], self._choice.model.ref, Usage(), input_ids=[])

    def _tools(self) -> tuple[ToolDefinition, ...]:
        allowed = self._choice.tools
        own = self._agent.toolbox.definitions(
            [name for name in AGENT_TOOLS if name in allowed], small=self._choice.model.small
        )
        supervisors = [tool for tool in self._supervisor_tools if tool.name in allowed]
        return (*own, *supervisors, *self._request.client_tools)

    async def _run_tool(self, call: ToolCall, request: RunTurn | None = None) -> ToolResult:
        link, run_id, model = self._agent.link, self._request.run_id, self._choice.model
        on_output = (lambda text: self._emit(ToolOutput(call.id, text))) if self._request.live else None
        if problem := self._argument_problem(call):
            raise CallFailed(problem)
        if call.name not in self._choice.tools:
            available = ", ".join(self._choice.tools) or "none"
            raise CallFailed(f"The tool `{call.name}` is not available here. Available tools: {available}.")
        if call.name in AGENT_TOOLS:
            if self._nudged:
                await link.call(CheckTool(run_id, model.ref, call.name))
            return await self._agent.toolbox.run(call, request or self._request, model, on_output)
        return await link.call(CallTool(run_id, model.ref, call.name, call.arguments), on_output)

    def _is_for_caller(self, call: ToolCall) -> bool:
        return call.name in self._client_tools and not self._argument_problem(call)

    def _argument_problem(self, call: ToolCall) -> str | None:
        """For the tools that run elsewhere. Requests leave out a schema's largest bounds, so they are checked here."""
        for tool in (*self._supervisor_tools, *self._request.client_tools):
            if tool.name == call.name:
                if call.malformed_arguments is not None:
                    return "The arguments were not a complete JSON object. If your reply was cut, send less at once."
                return broken_bound(call.arguments, tool.parameters)
        return None

    async def _unseen(self, inputs: list[UserInput]) -> list[UserMessage]:
        return [await self._as_message(given) for given in inputs if self._session.since(given.id) is None]

    async def _as_message(self, given: UserInput) -> UserMessage:
        lines = [part for part in (None if self._session.messages else given.recap, given.text) if part]
        images = list(given.images)
        for attachment in given.attachments:
            try:
                path = await self._agent.toolbox.save_attachment(self._request, attachment)
                lines.append(f"[Attached file, saved as {path}]")
            except CallFailed as error:
                lines.append(f"[A file came with this, but {error}]")
            if picture := await self._agent.toolbox.picture_in(attachment):
                images.append(picture)
        content: list[Text | Image] = [Text("\n".join(lines))] if lines else []
        heading = preface(given, self._agent.spec.timezone)
        return UserMessage([*content, *images], given.received_ms, heading, [given.id])

    def _result(self, exchange: Sequence[Message]) -> TurnResult:
        replies = [message for message in exchange if isinstance(message, AssistantMessage)]
        last = replies[-1] if replies else None
        texts = [*(reply.text for reply in replies if reply.text.strip()), *self._notices]
        return TurnResult(
            session_id=self._session.id,
            texts=texts or ([SILENT_REPLY] if _has_yielded(exchange) else []),
            model_ref=self._choice.model.ref,
            usage=_total([reply.usage for reply in replies]),
            input_ids=_input_ids(exchange),
            cut_short=last is not None and last.stop_reason == "length",
            client_calls=list(filter(self._is_for_caller, last.tool_calls)) if last else [],
            asides=len(self._notices) if last and last.text.strip() else 0,
        )


@lru_cache(maxsize=4)
def _definitions(packed: bytes) -> list[ToolDefinition]:
    return unpack(packed, list[ToolDefinition])  # type: ignore[no-any-return]


def _input_ids(messages: Sequence[Message]) -> list[str]:
    return [source_id for message in messages if isinstance(message, UserMessage) for source_id in message.source_ids]


def _is_answered(messages: Sequence[Message]) -> bool:
    return bool(messages) and isinstance(messages[-1], AssistantMessage) and not messages[-1].tool_calls


def _has_yielded(messages: Sequence[Message]) -> bool:
    """Whether one of the tool results that `messages` end in ended the turn."""
    for message in reversed(messages):
        if not isinstance(message, ToolResultMessage):
            break
        if message.details == YIELDED:
            return True
    return False


def _exchange(messages: Sequence[Message]) -> Sequence[Message]:
    """The messages up to the first final answer; any after it belong to later turns."""
    for end in range(1, len(messages) + 1):
        if _is_answered(messages[end - 1 : end]):
            return messages[:end]
    return messages


def _total(usages: list[Usage]) -> Usage:
    return Usage(
        input=sum(usage.input for usage in usages),
        output=sum(usage.output for usage in usages),
        cache_read=sum(usage.cache_read for usage in usages),
        cache_write=sum(usage.cache_write for usage in usages),
        total_tokens=sum(usage.total_tokens for usage in usages),
        cost=Cost(total=sum(usage.cost.total for usage in usages)),
    )
