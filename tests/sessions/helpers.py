"""Messages, transcripts and stores for tests."""

import json
import shutil

import msgspec

from agentproc.protocol.lifecycle import AgentSpec
from agentproc.protocol.link import Handlers
from agentproc.protocol.messages import AssistantMessage, Text, ToolCall, ToolResultMessage, Usage, UserMessage, now_ms
from agentproc.protocol.sessions import ResetPolicy, SessionsSpec
from agentproc.protocol.tools import ToolsSpec
from agentproc.protocol.workspace import WorkspaceSpec
from agentproc.sessions.context import text_of
from agentproc.sessions.handlers import add_session_handlers
from agentproc.sessions.store import SessionStore
from tests.support.conformance import DATA

KEY = "agent:main:main"
NEVER = ResetPolicy()
RECORDED = DATA / "state-2026.6" / "agents" / "main" / "sessions"


def agent_spec(state, **workspace):
    sessions = SessionsSpec(str(state / "agents" / "main" / "sessions"))
    return AgentSpec("main", WorkspaceSpec(str(state / "workspace"), str(state), **workspace), sessions, ToolsSpec())


def copy_recorded(folder):
    shutil.copytree(RECORDED, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)


def user(text, *source_ids):
    return UserMessage(text, now_ms(), source_ids=list(source_ids))


def reply(text="", *call_ids, stop=None, tool="read"):
    content = [*([Text(text)] if text else []), *(ToolCall(call_id, tool, {"path": call_id}) for call_id in call_ids)]
    stop = stop or ("toolUse" if call_ids else "stop")
    return AssistantMessage(content, "openai-completions", "acme", "swift-1", Usage(7, 3), stop, now_ms())


def result(call_id, text="ok", tool="read"):
    return ToolResultMessage(call_id, tool, [Text(text)], False, now_ms())


def texts(messages):
    return [text_of(message) for message in messages]


async def add(store, *messages, key=KEY, policy=NEVER):
    async with store.open(key, policy) as session:
        for message in messages:
            session.append(message)
    return session


async def reloaded(spec, key=KEY):
    """The session as the next process finds it."""
    return await add(SessionStore(spec), key=key)


async def ask(store, request):
    handlers = Handlers()
    add_session_handlers(handlers, store)
    return await handlers.by_name[type(request).__name__][1](request, None)


def said(entry_id, parent, role, content, **fields):
    message = {"role": role, "content": content, "timestamp": 1}
    return {"type": "message", "id": entry_id, "parentId": parent, "message": message, **fields}


def linked(messages):
    return [
        {"type": "message", "id": f"m{n}", "parentId": f"m{n - 1}" if n else None, "message": message}
        for n, message in enumerate(msgspec.to_builtins(messages))
    ]


def write_session(folder, entries, key=KEY, **row):
    """A transcript and an index, as another program wrote them."""
    folder.mkdir(parents=True, exist_ok=True)
    header = {"type": "session", "version": 3, "id": "s1", "timestamp": "2026-01-01T00:00:00.000Z", "cwd": "/"}
    path = folder / "s1.jsonl"
    path.write_text("".join(json.dumps(entry) + "\n" for entry in [header, *entries]))
    row = {"sessionId": "s1", "updatedAt": now_ms(), "sessionStartedAt": now_ms(), **row}
    (folder / "sessions.json").write_text(json.dumps({key: row}))
    return path


def assert_acceptable(messages):
    """What providers ask of a conversation's order."""
    assert not messages or isinstance(messages[0], UserMessage)
    waiting = []
    for message in messages:
        if isinstance(message, ToolResultMessage):
            waiting.remove(message.tool_call_id)
            continue
        assert not waiting
        if isinstance(message, AssistantMessage):
            assert message.content
            assert message.stop_reason not in ("error", "aborted")
            waiting = [call.id for call in message.tool_calls]
    assert not waiting


def assert_linked(path):
    """What OpenClaw asks of a transcript: a header, and one chain from the last entry to the first."""
    header, *entries = map(json.loads, path.read_bytes().splitlines())
    assert header["type"] == "session"
    assert [entry["parentId"] for entry in entries] == [None, *(entry["id"] for entry in entries)][:-1]
