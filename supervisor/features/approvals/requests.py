"""A request for approval, and what the command line and the Control UI ask the gateway about them."""

from typing import Literal

import msgspec

from agentproc.protocol.frames import Request

Decision = Literal["allow-once", "allow-always", "deny"]


class Approval(msgspec.Struct, frozen=True, rename="camel"):
    """A command that waits for a decision. `Approvals.ask` fills in the fields that have defaults."""

    agent_id: str
    session_key: str
    command: str
    workdir: str
    env: dict[str, str]
    reason: str
    can_remember: bool  # whether `allow-always` does more than `allow-once`
    asked_by: str = ""
    asked_from: str = ""
    asker_key: str | None = None  # of a person who may not approve it, because it is their own
    holder: str = ""  # the key of the person or group that `allow-always` is for
    holder_name: str = ""
    id: str = ""
    expires_at_ms: int = 0

    def outcome(self, decision: Decision) -> str:
        if decision == "allow-always" and not self.can_remember:
            return "Allowed once: no allow list entry can stand in for this approval."
        return {"allow-once": "Allowed once.", "allow-always": "Allowed from now on.", "deny": "Denied."}[decision]


class ListApprovals(Request[None, list[Approval]]):
    pass


class AnswerApproval(Request[None, Approval]):
    id: str
    decision: Decision
    source: Literal["the command line", "the Control UI"] = "the command line"
