"""The skills as the system prompt lists them."""

from collections.abc import Mapping

from supervisor.config.schema.skills import SkillLimits
from supervisor.features.skills.library import Skill

_HEADING = """\
# Skills

When one fits the task, read its file first and follow it. Relative paths and {baseDir} there mean the file's folder."""
_DESCRIPTION_CHARS = (1024, 160, 60, 0)
_ROOM_FOR_NOTE = 60


def prompt_section(skills: list[Skill], files: Mapping[str, str], limits: SkillLimits) -> str:
    """Descriptions are shortened before any skill is left out. `skills` is in order of precedence."""
    wanted = [skill for skill in skills if skill.manifest.for_model and skill.name in files]
    room = limits.max_skills_prompt_chars - len(_HEADING) - _ROOM_FOR_NOTE
    for chars in _DESCRIPTION_CHARS:
        lines = [_line(skill, files[skill.name], chars) for skill in wanted[: limits.max_skills_in_prompt]]
        if (size := sum(len(line) + 1 for line in lines)) <= room:
            break
    while lines and size > room:
        size -= len(lines.pop()) + 1
    if not lines:
        return ""
    more = [f"{len(wanted) - len(lines)} more are not listed; the user can name one with /skill."]
    return "\n".join([_HEADING, *sorted(lines), *(more if len(lines) < len(wanted) else [])])


def _line(skill: Skill, file: str, chars: int) -> str:
    text = skill.manifest.description
    if not chars:
        return f"- {skill.name} | {file}"
    return f"- {skill.name}: {text if len(text) <= chars else text[: chars - 1].rstrip() + '…'} | {file}"
