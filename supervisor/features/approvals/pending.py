"""Commands that wait for a person's word. They live in memory and end with the run that asked."""

import logging
import secrets
import time
from collections.abc import Callable, Iterator

import msgspec
import trio

from agentproc.protocol.frames import CallFailed
from supervisor.features.approvals.requests import Approval, Decision

log = logging.getLogger("tools")

EXPIRY_SECONDS = 30 * 60
MAX_PENDING_PER_AGENT = 16


class _Waiting:
    def __init__(self, approval: Approval) -> None:
        self.approval = approval
        self.answered = trio.Event()
        self.decision: Decision | None = None


class PendingApprovals:
    def __init__(self) -> None:
        self._waiting: dict[str, _Waiting] = {}

    def __iter__(self) -> Iterator[Approval]:
        return (waiting.approval for waiting in self._waiting.values())

    async def ask(self, approval: Approval, announce: Callable[[Approval], None]) -> Decision | None:
        """Give the request its id, announce it and wait. None means that it expired."""
        if sum(other.agent_id == approval.agent_id for other in self) >= MAX_PENDING_PER_AGENT:
            raise CallFailed(f"{MAX_PENDING_PER_AGENT} commands already wait for approval; try again later", "denied")
        expires_ms = int((time.time() + EXPIRY_SECONDS) * 1000)
        approval = msgspec.structs.replace(approval, id=secrets.token_hex(4), expires_at_ms=expires_ms)
        self._waiting[approval.id] = waiting = _Waiting(approval)
        try:
            with trio.move_on_after(EXPIRY_SECONDS):
                announce(approval)
                await waiting.answered.wait()
        finally:
            self._waiting.pop(approval.id, None)
        return waiting.decision

    def find(self, approval_id: str) -> Approval:
        if waiting := self._waiting.get(approval_id.strip().lower()):
            return waiting.approval
        raise CallFailed(f"no command waits under the id {approval_id[:40]!r}; it may be answered or have expired")

    def answer(self, approval_id: str, decision: Decision, by: str) -> Approval:
        waiting = self._waiting.pop(self.find(approval_id).id)
        log.info("approval %s: %s, by %s", waiting.approval.id, decision, by)
        waiting.decision = decision
        waiting.answered.set()
        return waiting.approval
