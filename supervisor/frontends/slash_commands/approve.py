"""Answer a command that waits for approval, or list those that do."""

from functools import partial

from supervisor.base.errors import UserError
from supervisor.features.approvals.approvers import may_answer
from supervisor.features.approvals.feature import Approvals
from supervisor.features.approvals.prompt import describe, how_to_answer
from supervisor.features.approvals.requests import Decision
from supervisor.frontends.slash_commands._base import CommandCall

_DECISIONS: dict[str, Decision] = {
    "allow-once": "allow-once",
    "allow": "allow-once",
    "once": "allow-once",
    "yes": "allow-once",
    "allow-always": "allow-always",
    "always": "allow-always",
    "deny": "deny",
    "reject": "deny",
    "no": "deny",
}


async def run(call: CommandCall) -> str:
    pending, origin = call.gateway.feature(Approvals).pending, call.submission.origin
    is_theirs = partial(may_answer, call.gateway.settings, origin, call.session_key)
    words = call.argument.lower().replace("`", "").split()
    if not words:
        # A group is not shown the commands of other conversations.
        shown = [each for each in pending if each.session_key == call.session_key or not origin.is_group]
        texts = [f"{describe(each)}\n\n{how_to_answer(each)}" for each in shown if is_theirs(each)]
        return "\n\n".join(texts) or "No command waits for your approval."
    if len(words) != 2 or words[1] not in _DECISIONS:
        raise UserError("Usage: /approve ID allow-once|allow-always|deny")
    approval, decision = pending.find(words[0]), _DECISIONS[words[1]]
    if not is_theirs(approval):
        raise UserError("You may not answer this request. The owner can, with `clawherd approvals`.")
    pending.answer(approval.id, decision, f"{origin.channel}:{origin.sender_id or 'owner'}")
    return approval.outcome(decision)
