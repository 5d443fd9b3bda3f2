"""Session keys as an operator gives them."""

from supervisor.base.errors import UserError
from supervisor.config.people.record import load_record
from supervisor.config.routing.keys import is_main_key, main_key
from supervisor.config.settings import Settings

MAX_KEY_CHARS = 512
_RESERVED = ("subagent:", "cron:", "acp:")


def operator_session(settings: Settings, agent_id: str | None, key: str | None) -> tuple[str, str]:
    """The agent and the full key for `main`, `trip` or `agent:family:trip`."""
    rest = (key or "").strip() or "main"
    if len(rest) > MAX_KEY_CHARS or not rest.isprintable():
        raise UserError(f"a session key is at most {MAX_KEY_CHARS} printable characters")
    if len(parts := rest.split(":", 2)) == 3 and parts[0].lower() == "agent":
        if agent_id and settings.agent(agent_id) is not settings.agent(parts[1]):
            raise UserError(f"session {rest} does not belong to agent {agent_id}")
        agent_id, rest = parts[1:]
    if rest.lower().startswith(_RESERVED):
        raise UserError(f"session keys that start with {', '.join(_RESERVED)} are reserved")
    agent = settings.agent(agent_id)
    if is_main_key(settings.config, agent.id, rest.lower()):
        is_named_in_full = len(parts) == 3
        if (
            is_named_in_full
            or agent.id == settings.default_agent
            or agent.id not in load_record(settings.paths).main_holders
        ):
            return agent.id, main_key(settings.config, agent.id)
        rest = "owner"  # The main session is somebody else's there.
    return agent.id, f"agent:{agent.id}:{rest.lower()}"
