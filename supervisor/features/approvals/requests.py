"""A request for approval, and what the command line asks the gateway about them."""

from typing import Literal

import msgspec

from agentproc.protocol.frames import Request

Decision = Literal["allow-once", "allow-always", "deny"]


class Approval(msgspec.Struct, frozen=True, rename="camel"):
    agent_id: str
    session_key: str
    command: str
    workdir: str
    env: dict[str, str]
    reason: str
    can_remember: bool  # whether `allow-always` has anything to add to the allow list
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
