"""A request for approval as a person reads it: the whole command, with no part able to hide or to pose as ours."""

import logging
import shlex
import time

from agentproc.protocol.turns import Notice
from supervisor.features.approvals.requests import Approval
from supervisor.features.webtools.untrusted import fenced
from supervisor.gateway.turns.run import Run

log = logging.getLogger("tools")


def command_line(approval: Approval) -> str:
    variables = (f"{shlex.quote(name)}={shlex.quote(value)}" for name, value in approval.env.items())
    return _spelled_out(" ".join([*variables, approval.command]))


def describe(approval: Approval) -> str:
    """Markdown. All that the agent chose stands inside the fence."""
    notes = (_spelled_out(note).replace("\n", "\\n") for note in (f"in {approval.workdir}", approval.reason))
    body = "\n".join([*(f"# {note}" for note in notes), command_line(approval)])
    return f"Agent {approval.agent_id} asks to run this on the host:\n{fenced(body)}"


def how_to_answer(approval: Approval) -> str:
    others = "`allow-always` or `deny`" if approval.can_remember else "`deny`"
    return (
        f"Within {minutes_left(approval)} minutes, send `/approve {approval.id} allow-once` (or {others}), "
        f"or run `clawherd approvals approve {approval.id}`."
    )


def announce(run: Run, approval: Approval) -> None:
    from supervisor.features.approvals.approvers import may_answer

    log.warning("a command of %s waits for approval %s; see `clawherd approvals`", run.session_key, approval.id)
    is_theirs = may_answer(run.gateway.settings, run.origin, run.session_key, approval)
    whose = "" if is_theirs or not run.origin.sender_id else "You cannot approve this, so pass it on to the owner. "
    run.emit(Notice(f"{describe(approval)}\n\n{whose}{how_to_answer(approval)}"))


def minutes_left(approval: Approval) -> int:
    return max(0, round((approval.expires_at_ms / 1000 - time.time()) / 60))


def _spelled_out(text: str) -> str:
    return "".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in text)
