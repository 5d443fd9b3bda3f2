"""The session tools' arguments. Each class's docstring is what the model reads of its tool."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from agentproc.protocol.models import ThinkingLevel
from agentproc.shared.tool_arguments import UNLISTED

Text = Annotated[str, Meta(min_length=1, max_length=100_000)]
Name = Annotated[str, Meta(max_length=512)]
Count = Annotated[int, Meta(ge=0, le=1_000_000_000)]
Unlisted = Meta(extra=UNLISTED)


class SessionToolArguments(msgspec.Struct, rename="camel"):
    pass


class SessionsList(SessionToolArguments):
    """List the sessions you may see, newest first."""

    kinds: Annotated[list[str], Meta(description="main, group, cron, other")] = []
    limit: Count = 50
    active_minutes: Count = 0
    message_limit: Annotated[Count, Meta(description="Last messages to show of each")] = 0
    agent_id: Name = ""
    search: Name = ""
    label: Annotated[Name, Unlisted] = ""
    include_last_message: Annotated[bool, Unlisted] = False


class SessionsHistory(SessionToolArguments):
    """Read a session's latest messages."""

    session_key: Name
    limit: Count = 50
    include_tools: bool = False


class SessionsSend(SessionToolArguments):
    """Ask the agent in another session, named by sessionKey, label, or agentId for its main one. Reaches no person."""

    message: Text
    session_key: Name = ""
    label: Name = ""
    agent_id: Name = ""
    timeout_seconds: Annotated[Count, Meta(description="Default 30. A later reply comes as a message")] = 30


class SessionStatus(SessionToolArguments):
    """Show a session's model, size and spending (default: this one)."""

    session_key: Name = ""
    model: Annotated[Name, Meta(description='Switch it to this model, or "default"')] = ""


class AgentsList(SessionToolArguments):
    """List the agents that sessions_spawn and sessions_send can use."""


class SessionsSpawn(SessionToolArguments):
    """Start a subagent in the background. It sees only the task. Its report comes as a message; never poll."""

    task: Text
    label: Name = ""
    agent_id: Name = ""
    model: Name = ""
    thinking: Annotated[ThinkingLevel | None, Unlisted] = None
    task_name: Annotated[Name, Unlisted] = ""
    sandbox: Annotated[Literal["inherit", "require"], Unlisted] = "inherit"
    # OpenClaw has other values for these. They are refused, not ignored.
    runtime: Annotated[Literal["subagent"], Unlisted] = "subagent"
    context: Annotated[Literal["isolated"], Unlisted] = "isolated"
    mode: Annotated[Literal["run"], Unlisted] = "run"


class SessionsYield(SessionToolArguments):
    """Wait for your subagents, if you need their reports to answer."""

    message: Annotated[str, Meta(max_length=2000, description="A note to yourself")] = ""


class SubagentsList(SessionToolArguments):
    """List this session's running and recent subagents."""

    action: Annotated[Literal["list"], Unlisted] = "list"
    recent_minutes: Count = 30
