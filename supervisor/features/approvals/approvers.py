"""Who may answer a request for approval from a chat."""

import re

from supervisor.base.envelope import Origin
from supervisor.config.accounts.people import approval_rules
from supervisor.config.ids import normalize_agent_id
from supervisor.config.policy.senders import sender_rank
from supervisor.config.schema.channels import ExecApprovals
from supervisor.config.settings import Settings
from supervisor.features.approvals.requests import Approval


def may_answer(settings: Settings, origin: Origin, session_key: str, approval: Approval) -> bool:
    """A channel's own approvers, else the owners, else whoever can give commands in the direct chat that asked."""
    rules = approval_rules(settings, origin)
    if rules.enabled is False or not _passes_filters(rules, approval):
        return False
    if rules.approvers:
        return any(sender_rank(entry, origin) is not None for entry in rules.approvers)
    if origin.is_owner:
        return True
    has_owners = bool(settings.config.commands.owner_allow_from)
    return not has_owners and not origin.is_group and approval.session_key == session_key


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
