"""Who may answer a request with `/approve`."""

from types import SimpleNamespace

import pytest
import trio

from supervisor.base.envelope import OPERATOR, Origin
from supervisor.base.errors import UserError
from supervisor.features.approvals.commands import slash_commands
from supervisor.features.approvals.pending import PendingApprovals
from supervisor.features.approvals.requests import Approval
from supervisor.gateway.turns.commands import CommandCall
from tests.support.policy import settings_of

ASKING = "agent:main:telegram:direct:8"
OWNER = Origin("telegram", sender_id="7", is_owner=True)
CHILD = Origin("telegram", sender_id="8")
OWNED = {"commands": {"ownerAllowFrom": ["telegram:7"]}}


def telegram(**rules):
    return OWNED | {"channels": {"telegram": {"botToken": "1:abc", "execApprovals": rules}}}


@pytest.mark.parametrize(
    ("config", "origin", "session_key", "allowed"),
    [
        (OWNED, OWNER, "agent:main:main", True),
        (OWNED, CHILD, ASKING, False),
        ({}, CHILD, ASKING, True),
        ({}, Origin("telegram", sender_id="9"), "agent:main:telegram:direct:9", False),
        ({}, Origin("telegram", sender_id="8", is_group=True), ASKING, False),
        (telegram(approvers=[8]), CHILD, ASKING, True),
        (telegram(approvers=[8]), OWNER, ASKING, False),
        (telegram(approvers=[8], agentFilter=["kids"]), CHILD, ASKING, False),
        (telegram(agentFilter=["kids", "Main"], sessionFilter=["(", "tele.ram:"]), OWNER, ASKING, True),
        (telegram(sessionFilter=["discord:", "("]), OWNER, ASKING, False),
        (telegram(enabled=False), OWNER, ASKING, False),
        (telegram(enabled=False), OPERATOR, "agent:main:main", True),
    ],
)
async def test_only_an_allowed_sender_sees_and_answers(config, origin, session_key, allowed, nursery):
    pending = PendingApprovals()
    gateway = SimpleNamespace(settings=settings_of(config))
    submission = SimpleNamespace(origin=origin, session_key=session_key)
    announced = trio.Event()
    request = Approval("main", ASKING, "uptime", "/tmp", {}, "asked", can_remember=True)
    nursery.start_soon(pending.ask, request, lambda _: announced.set())
    await announced.wait()
    (approval,) = pending
    approve = next(command for command in slash_commands(pending) if command.name == "approve")

    assert ("uptime" in await approve.run(CommandCall(gateway, None, submission, ""))) == allowed
    answer = approve.run(CommandCall(gateway, None, submission, f"{approval.id} allow-once"))
    if allowed:
        assert await answer == "Allowed once."
    else:
        with pytest.raises(UserError, match="may not"):
            await answer
    assert list(pending) == ([] if allowed else [approval])
