"""`/approve` and `/elevated`."""

from functools import partial

from supervisor.base.errors import UserError
from supervisor.config.people.access import speaker_of
from supervisor.config.policy.elevated import elevation_refusal
from supervisor.config.policy.sandbox import is_sandboxed
from supervisor.features.approvals.approvers import may_answer
from supervisor.features.approvals.pending import PendingApprovals
from supervisor.features.approvals.placement import LEVELS, MESSAGE_LEVELS, session_level
from supervisor.features.approvals.prompt import describe, how_to_answer, person_label, place_of
from supervisor.features.approvals.requests import Decision
from supervisor.gateway.turns.commands import CommandCall, SlashCommand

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


def slash_commands(pending: PendingApprovals) -> list[SlashCommand]:
    return [
        SlashCommand(
            "approve", "Answer a command that waits for approval, or list those that do.", partial(_approve, pending)
        ),
        SlashCommand(
            "elevated",
            "Show or set whether commands leave the sandbox. With text after the level, for that message only.",
            _elevated,
            aliases=("elev",),
        ),
    ]


async def _approve(pending: PendingApprovals, call: CommandCall) -> str:
    origin, household = call.submission.origin, call.gateway.household
    is_theirs = partial(may_answer, household, origin)
    words = call.argument.lower().replace("`", "").split()
    if not words:
        # A group is not shown the commands of other conversations.
        shown = [each for each in pending if each.session_key == call.session_key or not origin.is_group]
        texts = [f"{describe(each)}\n\n{how_to_answer(each)}" for each in shown if is_theirs(each)]
        return "\n\n".join(texts) or "No command waits for your approval."
    if len(words) != 2 or words[1] not in _DECISIONS:
        raise UserError("Usage: /approve ID allow-once|allow-always|deny")
    approval, decision = pending.find(words[0]), _DECISIONS[words[1]]
    if not (is_theirs(approval) and (speaker := speaker_of(household, origin))):
        raise UserError("You may not answer this request. The owner can, with `clawherd approvals`.")
    pending.answer(approval.id, decision, f"{person_label(speaker)} in {place_of(origin)}")
    return approval.outcome(decision)


async def _elevated(call: CommandCall) -> str | None:
    settings = call.gateway.settings
    level, *message = call.argument.split(maxsplit=1) or [""]
    refusal = elevation_refusal(settings.config, call.agent, call.submission.origin, call.access.is_groups)
    if refusal and level.lower() != "off":
        raise UserError(f"Elevated mode is not available: {refusal}.")
    if message and level.lower() in LEVELS:
        MESSAGE_LEVELS[call.submission] = level.lower()
        call.forward(message[0], "followup")
        return None
    answer = await call.set_choice("elevated", LEVELS, session_level(call.gateway, call.session_key) or "off")
    if is_sandboxed(settings, call.agent, call.session_key):
        return answer
    return f"{answer} This conversation has no sandbox, so it changes nothing here."
