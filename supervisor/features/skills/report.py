"""Skills as the command line shows them. It needs no gateway, and writes nothing."""

from typing import Any

from supervisor.config.loading.loader import inspect_settings
from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.skills.catalog import SkillEvaluator, SkillVerdict
from supervisor.features.skills.library import Library
from supervisor.features.skills.secret_owners import find_holders


def skill_rows(agent_id: str | None) -> list[dict[str, Any]]:
    settings = inspect_settings()
    return list(map(_row, skill_verdicts(settings, settings.agent(agent_id))))


def skill_verdicts(settings: Settings, agent: AgentSettings) -> list[SkillVerdict]:
    library = Library(settings.paths)
    evaluator = SkillEvaluator(settings, agent, library, find_holders(settings, library, record=False))
    return list(evaluator.verdicts())


def _row(verdict: SkillVerdict) -> dict[str, Any]:
    skill, manifest = verdict.skill, verdict.skill.manifest
    return {
        "name": skill.name,
        "description": manifest.description,
        "eligible": verdict.state == "ready",
        "state": verdict.state,
        "reasons": verdict.reasons,
        "source": skill.root.source,
        "filePath": skill.file,
        "skillKey": skill.key,
        "userInvocable": manifest.for_users,
        "modelVisible": manifest.for_model,
        "variables": sorted(verdict.variables),
        "requirements": {
            "os": manifest.systems,
            "bins": manifest.bins,
            "anyBins": manifest.any_bins,
            "env": manifest.env,
            "config": manifest.config,
        },
    }
