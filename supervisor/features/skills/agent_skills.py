"""What each agent's turns get from its skills, worked out once and kept until a file or the config changes."""

import logging
import math

import msgspec
import trio

from supervisor.base.logs.secrets import SECRETS
from supervisor.config.features.skill_roots import Root, shelf_of, skill_roots
from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.skills.catalog import Judge, SkillVerdict
from supervisor.features.skills.library import Library, Skill
from supervisor.features.skills.listing import prompt_section
from supervisor.features.skills.secret_owners import find_holders
from supervisor.features.skills.watch import Watch

log = logging.getLogger("skills")

# Masking a shorter value, such as a region's code, would garble ordinary output.
_SHORTEST_SECRET = 8
_TIMEOUT_SECONDS = 1


class AgentSkills(msgspec.Struct):
    roots: set[Root]
    skills: list[Skill]  # those that the agent has, in order of precedence
    files: dict[str, str]  # by name, as the run's tools find them
    prompt: str
    problems: list[str]
    folders: dict[str, str] = {}  # as `RunTurn.skill_folders`
    env: dict[str, str] = {}
    secret_env: dict[str, str] = {}


class AgentSkillsCache:
    def __init__(self, settings: Settings) -> None:
        self._watch = Watch()
        self._library = Library(settings.paths, self._watch)
        self._settings: Settings | None = None
        self._holders: dict[str, str | None] = {}
        self._kits: dict[tuple[str, bool], AgentSkills] = {}
        self._reported: dict[str, list[str]] = {}
        self._busy = trio.Lock()

    @property
    def problems(self) -> list[str]:
        """As of each agent's last turn."""
        return sorted({problem for problems in list(self._reported.values()) for problem in problems})

    async def adopt(self, settings: Settings) -> None:
        async with self._busy:
            self._drop_outdated()
            await trio.to_thread.run_sync(self._adopt, settings)

    async def get(self, settings: Settings, agent: AgentSettings, *, sandboxed: bool) -> AgentSkills:
        key = agent.id, sandboxed
        if settings is self._settings and not self._busy.locked():
            self._drop_outdated()
            if kit := self._kits.get(key):
                return kit
        # Another agent's slow folder holds this turn up only briefly: it then takes what it had before.
        had = self._kits.get(key) if settings is self._settings else None
        with trio.move_on_after(_TIMEOUT_SECONDS if had else math.inf) as patience:
            async with self._busy:
                patience.deadline = math.inf
                self._drop_outdated()
                return await trio.to_thread.run_sync(self._current, settings, agent, sandboxed)
        assert had
        return had

    def _drop_outdated(self) -> None:
        if changed := self._watch.take_changed():
            self._library.forget(changed)
            self._kits = {key: kit for key, kit in self._kits.items() if changed.isdisjoint((key[0], *kit.roots))}

    def _adopt(self, settings: Settings) -> None:
        if settings is not self._settings:
            self._kits, self._reported = {}, {}
            # A reload also finds what inotify cannot see, such as a change on a network disk.
            self._library.forget_all()
            self._holders = find_holders(settings, self._library, record=True)
            self._settings = settings

    def _current(self, settings: Settings, agent: AgentSettings, sandboxed: bool) -> AgentSkills:
        self._adopt(settings)
        if (key := (agent.id, sandboxed)) not in self._kits:
            self._kits[key] = kit = self._build(settings, agent, sandboxed)
            self._library.cards.save()
            for problem in sorted({*kit.problems} - {*self._reported.get(agent.id, ())}):
                log.warning("%s", problem)
            self._reported[agent.id] = kit.problems
        return self._kits[key]

    def _build(self, settings: Settings, agent: AgentSettings, sandboxed: bool) -> AgentSkills:
        roots = skill_roots(settings, agent)
        verdicts = Judge(settings, agent, self._library, self._holders).verdicts()
        ready = sorted((each for each in verdicts if each.state == "ready"), key=lambda v: roots.index(v.skill.root))
        skills = [verdict.skill for verdict in ready]
        if sandboxed and (shelf := shelf_of(settings, agent)):
            from supervisor.features.skills.sandbox_copies import stock_shelf

            files = stock_shelf(shelf, agent.id, skills, self._watch)
        else:
            files = {skill.name: skill.file for skill in skills}
        problems = [
            f"skill {verdict.skill.folder}: {verdict.reasons[0]}"
            for verdict in verdicts
            if verdict.state in ("malformed", "ready") and verdict.reasons
        ]
        kit = AgentSkills(
            set(roots), skills, files, prompt_section(skills, files, settings.config.skills.limits), problems
        )
        if not sandboxed:
            _equip_host(kit, ready)
        return kit


def _equip_host(kit: AgentSkills, ready: list[SkillVerdict]) -> None:
    for verdict in ready:
        for name, value in verdict.variables.items():
            if name not in kit.env | kit.secret_env:
                (kit.env if len(value) < _SHORTEST_SECRET else kit.secret_env)[name] = value
    SECRETS.add(kit.secret_env.values())
    real_roots = {root: root.real for root in kit.roots}
    for skill in kit.skills:
        root, real_root = skill.root.path, real_roots[skill.root]
        if skill.real != real_root + skill.folder.removeprefix(root):
            kit.folders[skill.folder] = skill.real
        elif not skill.root.agent_writable:
            kit.folders[root] = real_root
