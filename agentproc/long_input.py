"""A message that is too long for the model is kept as a file, and the model is shown its ends."""

from collections.abc import Awaitable, Callable

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.turns import Attachment
from agentproc.sessions.context import text_tokens
from agentproc.sessions.window.pruning import shorten

_MAX_END_CHARS = 2000


async def fitted(text: str, window: int, save: Callable[[Attachment], Awaitable[str]]) -> str:
    """`text` itself if it fits in `window` tokens, or if it cannot be saved: it is never lost."""
    if text_tokens(text) <= window * 3 // 4:
        return text
    try:
        path = await save(Attachment("message.txt", "text/plain", text.encode()))
    except CallFailed:
        return text
    end = min(window // 8, _MAX_END_CHARS)
    return (
        f"{shorten(text, end, end)}\n[This message is too long to show. All of it is saved as {path}. "
        "Read or search that file if you need the rest, or say that you have seen only its start and end]"
    )
