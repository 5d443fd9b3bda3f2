"""`/skill`."""

from collections.abc import Awaitable, Callable
from functools import partial

from supervisor.base.errors import UserError
from supervisor.config.problems import suggestion
from supervisor.features.skills.agent_skills import AgentSkills
from supervisor.features.skills.invocation import invocable, invoked
from supervisor.gateway.turns.commands import CommandCall, SlashCommand

SkillsOf = Callable[[CommandCall], Awaitable[AgentSkills]]
_ABOUT_CHARS = 100


def slash_commands(skills_of: SkillsOf) -> list[SlashCommand]:
    return [
        SlashCommand(
            "skill", "List the skills, or use one: /skill NAME TEXT.", partial(_skill, skills_of), aliases=("skills",)
        ),
    ]


async def _skill(skills_of: SkillsOf, call: CommandCall) -> str | None:
    agent_skills = await skills_of(call)
    skills = sorted(invocable(agent_skills), key=lambda skill: skill.name)
    if not call.argument:
        return (
            "\n".join(f"- {skill.name}: {skill.manifest.description[:_ABOUT_CHARS]}" for skill in skills)
            or "No skills."
        )
    if not invoked(agent_skills, call.submission.command_text):
        name = call.argument.split()[0][:80]
        hint = suggestion(name, [skill.name for skill in skills]) or "; /skill lists them"
        raise UserError(f"This agent has no skill {name!r}{hint}")
    call.forward(f"/skill {call.argument}")
    return None
