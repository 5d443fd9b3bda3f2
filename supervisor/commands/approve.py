"""Answer a command that waits for approval, or list those that do."""

import re

from supervisor.approvals.feature import Approvals
from supervisor.approvals.prompt import describe, how_to_answer
from supervisor.approvals.requests import Approval, Decision
from supervisor.channels.people import approval_rules
from supervisor.commands._base import CommandCall
from supervisor.config.ids import normalize_agent_id
from supervisor.config.schema.channels import ExecApprovals
from supervisor.errors import UserError
from supervisor.policy.senders import sender_rank

_DECISIONS: dict[str, Decision] = {
    "allow-once": "allow-once",
    "allow": "allow-once",
    "once": "allow-once",
    "allow-always": "allow-always",
    "always": "allow-always",
    "deny": "deny",
    "reject": "deny",
}


async def run(call: CommandCall) -> str:
    pending, origin = call.gateway.feature(Approvals).pending, call.submission.origin
    words = call.argument.lower().replace("`", "").split()
    if not words:
        # A group is not shown the commands of other conversations.
        shown = [each for each in pending if each.session_key == call.session_key or not origin.is_group]
        texts = [f"{describe(each)}\n\n{how_to_answer(each)}" for each in shown if _may_answer(call, each)]
        return "\n\n".join(texts) or "No command waits for your approval."
    if len(words) != 2 or words[1] not in _DECISIONS:
        raise UserError("Usage: /approve ID allow-once|allow-always|deny")
    approval, decision = pending.find(words[0]), _DECISIONS[words[1]]
    if not _may_answer(call, approval):
        raise UserError("You may not answer this request. The owner can, with `clawherd approvals`.")
    pending.answer(approval.id, decision, f"{origin.channel}:{origin.sender_id or 'owner'}")
    return approval.outcome(decision)


def _may_answer(call: CommandCall, approval: Approval) -> bool:
    """A channel's own approvers, else the owners, else whoever can give commands in the direct chat that asked."""
    origin = call.submission.origin
    rules = approval_rules(call.gateway.settings, origin)
    if rules.enabled is False or not _passes_filters(rules, approval):
        return False
    if rules.approvers:
        return any(sender_rank(entry, origin) is not None for entry in rules.approvers)
    if origin.is_owner:
        return True
    has_owners = bool(call.gateway.settings.config.commands.owner_allow_from)
    return not has_owners and not origin.is_group and approval.session_key == call.session_key


def _passes_filters(rules: ExecApprovals, approval: Approval) -> bool:
    if rules.agent_filter and approval.agent_id not in map(normalize_agent_id, rules.agent_filter):
        return False
    return not rules.session_filter or any(_occurs(pattern, approval.session_key) for pattern in rules.session_filter)


def _occurs(pattern: str, text: str) -> bool:
    """As it is written, or as a regular expression."""
    try:
        return pattern in text or bool(re.search(pattern, text))
    except re.error:
        return False
