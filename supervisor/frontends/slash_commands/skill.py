"""List the skills, or use one: /skill NAME TEXT."""

from supervisor.base.errors import UserError
from supervisor.config.problems import suggestion
from supervisor.features.skills.feature import Skills
from supervisor.features.skills.invocation import invocable, invoked
from supervisor.frontends.slash_commands._base import CommandCall

_ABOUT_CHARS = 100


async def run(call: CommandCall) -> str | None:
    kit = await call.gateway.feature(Skills).kit(call.agent, call.session_key)
    skills = sorted(invocable(kit), key=lambda skill: skill.name)
    if not call.argument:
        return "\n".join(f"- {skill.name}: {skill.card.description[:_ABOUT_CHARS]}" for skill in skills) or "No skills."
    if not invoked(kit, call.submission.command_text):
        name = call.argument.split()[0][:80]
        hint = suggestion(name, [skill.name for skill in skills]) or "; /skill lists them"
        raise UserError(f"This agent has no skill {name!r}{hint}")
    call.forward(f"/skill {call.argument}")
    return None
