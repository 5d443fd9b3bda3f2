"""What the messages after an input say of its turn."""

from collections.abc import Sequence

from agentproc.protocol.messages import AssistantMessage, Cost, Message, ToolResultMessage, Usage, UserMessage
from agentproc.protocol.turns import YIELDED


def first_exchange(messages: Sequence[Message]) -> Sequence[Message]:
    """The messages up to the first final answer; any after it belong to later turns."""
    return next((messages[:end] for end, message in enumerate(messages, 1) if is_answered([message])), messages)


def is_answered(messages: Sequence[Message]) -> bool:
    return bool(messages) and isinstance(messages[-1], AssistantMessage) and not messages[-1].tool_calls


def has_yielded(messages: Sequence[Message]) -> bool:
    """Whether one of the tool results that `messages` end in ended the turn."""
    for message in reversed(messages):
        if not isinstance(message, ToolResultMessage):
            break
        if message.details == YIELDED:
            return True
    return False


def input_ids(messages: Sequence[Message]) -> list[str]:
    return [source_id for message in messages if isinstance(message, UserMessage) for source_id in message.source_ids]


def total_usage(replies: Sequence[AssistantMessage]) -> Usage:
    usages = [reply.usage for reply in replies]
    return Usage(
        input=sum(usage.input for usage in usages),
        output=sum(usage.output for usage in usages),
        cache_read=sum(usage.cache_read for usage in usages),
        cache_write=sum(usage.cache_write for usage in usages),
        total_tokens=sum(usage.total_tokens for usage in usages),
        cost=Cost(total=sum(usage.cost.total for usage in usages)),
    )
