"""`skills`, and `security`, whose one setting guards their installation."""

from typing import Any

from supervisor.config.schema.base import Count, GuardedSection, Secret, Section


class SkillEntry(GuardedSection, frozen=True):
    enabled: bool = True
    api_key: Secret | None = None
    env: dict[str, Secret] = {}
    config: dict[str, Any] = {}  # the skill's own, for `requires.config`


class SkillLoading(Section, frozen=True):
    IGNORED = "watch watchDebounceMs"

    extra_dirs: tuple[str, ...] = ()
    allow_symlink_targets: tuple[str, ...] = ()


class SkillLimits(Section, frozen=True):
    IGNORED = "maxCandidatesPerRoot maxSkillsLoadedPerSource maxSkillFileBytes"

    max_skills_in_prompt: Count | None = None
    max_skills_prompt_chars: Count = 18_000


class SkillsConfig(Section, frozen=True):
    IGNORED = "install workshop"

    allow_bundled: tuple[str, ...] = ()
    load: SkillLoading = SkillLoading()
    limits: SkillLimits = SkillLimits()
    entries: dict[str, SkillEntry] = {}


class SecurityConfig(Section, frozen=True):
    IGNORED = "audit"

    install_policy: dict[str, Any] = {}
