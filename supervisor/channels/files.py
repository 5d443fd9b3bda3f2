"""Files on their way out."""

import mimetypes
from pathlib import PurePosixPath

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.tools import FetchFile
from supervisor.base.chat_events import File
from supervisor.gateway.turns.run import Run


def is_link(path: str) -> bool:
    """A link is sent as a link. Fetching it would let a model aim the gateway at any address."""
    return path.lower().startswith(("http://", "https://"))


def file_named(path: str, data: bytes, *, as_voice: bool = False) -> File:
    name = PurePosixPath(path).name or "file"
    mime_type = mimetypes.guess_type(f"/{name}")[0] or "application/octet-stream"
    return File(name, mime_type, data, as_voice and mime_type.startswith("audio/"))


async def fetch_file(run: Run, path: str, max_bytes: int, *, as_voice: bool = False) -> File:
    """A run may send what its `read` may open, and the agent's process does the opening."""
    if not run.turn or "read" not in run.decide(run.turn.choices[0].model.ref).allowed:
        raise CallFailed("this agent may not read files", "denied")
    run.check_files()
    path = path.removeprefix("file://")
    request = FetchFile(path, run.turn.sandbox, max_bytes, run.access.space)
    data = await run.gateway.agents[run.agent_id].call(request)
    return file_named(path, data, as_voice=as_voice)
