"""Copies of an agent's skills, in the one folder that its containers mount.

That folder is only ever changed in place, so a running container sees each change, and sees no skill that its agent
lacks.
"""

import logging
from functools import partial
from pathlib import Path

from agentproc.protocol.skills import SANDBOX_SKILLS
from supervisor.features.skills.discovery import SKILL_FILE
from supervisor.features.skills.library import Skill
from supervisor.features.skills.mirror import Mirror, keep_only, make_folder
from supervisor.features.skills.watch import Watch

log = logging.getLogger("skills")


def copy_for_sandbox(folder: Path, agent_id: str, skills: list[Skill], watch: Watch) -> dict[str, str]:
    """Returns where a container finds the file of each skill that could be copied. Blocks."""
    make_folder(folder)
    make_folder(own := folder / agent_id)
    mirror, files = Mirror(partial(watch.contents, agent_id)), {}
    for skill in skills:
        try:
            mirror.copy(skill.real, own / skill.name)
            files[skill.name] = f"{SANDBOX_SKILLS}/{agent_id}/{skill.name}/{SKILL_FILE}"
        except OSError as error:
            log.warning("%s is left out of the sandbox of agent %s: %s", skill.folder, agent_id, error.strerror)
    keep_only(own, set(files))
    return files
