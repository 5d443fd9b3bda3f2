"""A skill as a slash command: `/NAME TEXT`, or `/skill NAME TEXT`."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from supervisor.features.skills.agent_skills import AgentSkills
    from supervisor.features.skills.library import Skill

_CALL = re.compile(r"\s*/(?:skill[:\s]\s*)?([^\s/:]+)(?:[:\s]|$)", re.IGNORECASE)


def invocable(agent_skills: "AgentSkills") -> list["Skill"]:
    return [skill for skill in agent_skills.skills if skill.manifest.for_users and skill.name in agent_skills.files]


def invoked(agent_skills: "AgentSkills", command_text: str | None) -> "Skill | None":
    if not (call := _CALL.match(command_text or "")):
        return None
    skills = invocable(agent_skills)
    exact = (skill for skill in skills if skill.name == call[1])
    alike = (skill for skill in skills if _spelling(skill.name) == _spelling(call[1]))
    return next(exact, None) or next(alike, None)


def _spelling(name: str) -> str:
    """Chat apps' commands have no dashes."""
    return re.sub(r"[\s_-]+", "_", name.casefold())
