"""One turn in one session: the inputs, the model with its fallbacks, and the tools, joined to the tool loop."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agentproc.loop import converse
from agentproc.prompt.preface import preface
from agentproc.prompt.system import SystemPrompt
from agentproc.protocol.frames import CallFailed
from agentproc.protocol.lifecycle import AgentSpec
from agentproc.protocol.link import Link
from agentproc.protocol.messages import AssistantMessage, Cost, Image, Message, Text, ToolCall, Usage, UserMessage
from agentproc.protocol.tools import AGENT_TOOLS, CallTool, CheckTool, ToolDefinition, ToolResult
from agentproc.protocol.turns import (
    MessageEnded,
    ModelChoice,
    RunTurn,
    TakeSteering,
    ToolEnded,
    ToolOutput,
    ToolStarted,
    TurnEvent,
    TurnResult,
    UserInput,
)
from agentproc.providers.base import ModelError, Prompt
from agentproc.providers.completion import complete
from agentproc.sessions.session import Session
from agentproc.tools.toolbox import Toolbox, summarize

log = logging.getLogger(__name__)

_LEFT_TO_CALLER = ToolResult.of_text("The caller runs this tool. Its result comes in the next message.")


@dataclass(frozen=True)
class Agent:
    """What all the turns of one agent share."""

    spec: AgentSpec
    link: Link
    prompt: SystemPrompt
    toolbox: Toolbox


class Turn:
    def __init__(self, agent: Agent, request: RunTurn, session: Session, emit: Callable[[TurnEvent], None]) -> None:
        self._agent = agent
        self._request = request
        self._session = session
        self._emit = emit
        self._choices = list(request.choices)
        self._client_tools = {tool.name for tool in request.client_tools}

    @property
    def _choice(self) -> ModelChoice:
        return self._choices[0]

    async def run(self) -> TurnResult:
        first = self._request.inputs[0].id
        if not _is_answered(_exchange(self._session.since(first) or [])):
            for message in await self._unseen(self._request.inputs):
                self._session.append(message)
            await converse(self._session, self)
        await self._session.sync()
        return self._result(_exchange(self._session.since(first) or []))

    async def ask(self) -> AssistantMessage:
        while True:
            try:
                message = await self._complete()
            except ModelError as error:
                if len(self._choices) == 1 or (error.partial and self._request.live):
                    raise CallFailed(str(error), error.kind) from error
                log.warning("falling back to %s: %s", self._choices[1].model.ref, error)
                del self._choices[0]
            else:
                self._emit(MessageEnded(message.text))
                return message

    async def use(self, call: ToolCall) -> ToolResult:
        if call.name in self._client_tools:
            return _LEFT_TO_CALLER
        self._emit(ToolStarted(call.id, call.name, summarize(call)))
        try:
            result = await self._run_tool(call)
        except CallFailed as refusal:
            result = ToolResult.of_text(str(refusal), is_error=True)
        self._emit(ToolEnded(call.id, result.is_error))
        return result

    async def steering(self) -> list[UserMessage]:
        return await self._unseen(await self._agent.link.call(TakeSteering(self._request.run_id)))

    def ends_turn(self, message: AssistantMessage) -> bool:
        return any(call.name in self._client_tools for call in message.tool_calls)

    async def _complete(self) -> AssistantMessage:
        request, session = self._request, self._session
        system = self._agent.prompt.build(request, self._choice)
        prompt = Prompt(system, self._tools(), session.messages, session.encoded, request.sampling, session.id)
        on_delta = self._emit if request.live else None
        return await complete(self._agent.link, request.run_id, self._choice.model, prompt, on_delta)

    def _tools(self) -> list[ToolDefinition]:
        allowed = self._choice.tools
        own = self._agent.toolbox.definitions(
            [name for name in AGENT_TOOLS if name in allowed], small=self._choice.model.small
        )
        supervisors = [tool for tool in self._request.supervisor_tools if tool.name in allowed]
        return [*own, *supervisors, *self._request.client_tools]

    async def _run_tool(self, call: ToolCall) -> ToolResult:
        link, run_id, model = self._agent.link, self._request.run_id, self._choice.model
        on_output = (lambda text: self._emit(ToolOutput(call.id, text))) if self._request.live else None
        if call.name not in self._choice.tools:
            available = ", ".join(self._choice.tools) or "none"
            raise CallFailed(f"The tool `{call.name}` is not available here. Available tools: {available}.")
        if call.name in AGENT_TOOLS:
            await link.call(CheckTool(run_id, model.ref, call.name))
            return await self._agent.toolbox.run(call, self._request, model, on_output)
        if call.malformed_arguments is not None:
            raise CallFailed("The arguments were not a JSON object.")
        return await link.call(CallTool(run_id, model.ref, call.name, call.arguments), on_output)

    async def _unseen(self, inputs: list[UserInput]) -> list[UserMessage]:
        return [await self._as_message(given) for given in inputs if self._session.since(given.id) is None]

    async def _as_message(self, given: UserInput) -> UserMessage:
        lines = [part for part in (None if self._session.messages else given.recap, given.text) if part]
        for attachment in given.attachments:
            path = await self._agent.toolbox.save_attachment(self._request, attachment)
            lines.append(f"[Attached file, saved as {path}]")
        content: list[Text | Image] = [Text("\n".join(lines))] if lines else []
        heading = preface(given, self._agent.spec.timezone)
        return UserMessage([*content, *given.images], given.received_ms, heading, [given.id])

    def _result(self, exchange: Sequence[Message]) -> TurnResult:
        replies = [message for message in exchange if isinstance(message, AssistantMessage)]
        last = replies[-1] if replies else None
        return TurnResult(
            session_id=self._session.id,
            texts=[reply.text for reply in replies if reply.text.strip()],
            model_ref=self._choice.model.ref,
            usage=_total([reply.usage for reply in replies]),
            input_ids=[i for message in exchange if isinstance(message, UserMessage) for i in message.source_ids],
            cut_short=last is not None and last.stop_reason == "length",
            client_calls=[call for call in last.tool_calls if call.name in self._client_tools] if last else [],
        )


def _is_answered(messages: Sequence[Message]) -> bool:
    return bool(messages) and isinstance(messages[-1], AssistantMessage) and not messages[-1].tool_calls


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
