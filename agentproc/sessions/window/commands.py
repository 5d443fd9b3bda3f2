"""What `/compact` and `/context` do, and say."""

from agentproc.protocol.frames import CallFailed, LinkClosed
from agentproc.protocol.messages import ToolResultMessage
from agentproc.protocol.workspace import ContextFile
from agentproc.providers.base import Prompt
from agentproc.sessions.context import message_tokens, text_tokens
from agentproc.sessions.session import Session
from agentproc.sessions.window.budget import ContextBudget, tools_tokens, used_tokens
from agentproc.sessions.window.manager import WindowManager, cut_point


async def compact_now(session: Session, window: WindowManager, budget: ContextBudget, focus: str) -> str:
    """Everything is summarised, unless `keepRecentTokens` is set."""
    first_kept = cut_point(session, budget) if budget.settings.keep_recent_tokens else len(session.messages)
    if first_kept <= session.summary_count:
        return "There is nothing to compact."
    before = used_tokens(session, budget.fixed)
    try:
        await window.compact(budget, first_kept, focus)
    except LinkClosed:
        raise
    except CallFailed as error:
        raise CallFailed(f"Compaction failed, and the history is intact: {error}", error.kind) from None
    return f"Compacted the context from about {before:,} tokens to {used_tokens(session, budget.fixed):,}."


def describe_context(session: Session, prompt: Prompt, budget: ContextBudget, files: list[ContextFile]) -> str:
    used = used_tokens(session, budget.fixed)
    messages = session.messages[session.summary_count :]
    results = [message for message in messages if isinstance(message, ToolResultMessage)]
    result_tokens = sum(map(message_tokens, results))
    lines = [
        f"Context: about {used:,} of {budget.window:,} tokens ({used / budget.window:.0%}). "
        f"It is compacted above {budget.limit:,}.",
        "",
        f"- System prompt: {text_tokens(prompt.system):,} tokens",
        *(f"  - {file}" for file in files),
        f"- Tools ({len(prompt.tools)}): {tools_tokens(prompt):,} tokens",
    ]
    if session.summary_count:
        lines.append(f"- Summary of earlier messages: {message_tokens(session.messages[0]):,} tokens")
    lines.append(
        f"- Messages ({len(messages) - len(results)}): {sum(map(message_tokens, messages)) - result_tokens:,} tokens"
    )
    shortened = f"; {len(session.shortened)} shortened here, but whole on disk" if session.shortened else ""
    lines.append(f"- Tool results ({len(results)}): {result_tokens:,} tokens{shortened}")
    return "\n".join(lines)
