"""Skills as the command line shows them. It needs no gateway, and writes nothing."""

from typing import Any

from supervisor.config.loading.loader import inspect_settings
from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.skills.catalog import Judge, SkillVerdict
from supervisor.features.skills.library import Library
from supervisor.features.skills.secret_owners import find_holders


def skill_rows(agent_id: str | None) -> list[dict[str, Any]]:
    settings = inspect_settings()
    return list(map(_row, skill_verdicts(settings, settings.agent(agent_id))))


def skill_verdicts(settings: Settings, agent: AgentSettings) -> list[SkillVerdict]:
    library = Library(settings.paths)
    judge = Judge(settings, agent, library, find_holders(settings, library, record=False))
    return list(judge.verdicts())


def _row(verdict: SkillVerdict) -> dict[str, Any]:
    skill, card = verdict.skill, verdict.skill.card
    return {
        "name": skill.name,
        "description": card.description,
        "eligible": verdict.state == "ready",
        "state": verdict.state,
        "reasons": verdict.reasons,
        "source": skill.root.source,
        "filePath": skill.file,
        "skillKey": skill.key,
        "userInvocable": card.for_users,
        "modelVisible": card.for_model,
        "variables": sorted(verdict.variables),
        "requirements": {
            "os": card.systems,
            "bins": card.bins,
            "anyBins": card.any_bins,
            "env": card.env,
            "config": card.config,
        },
    }
