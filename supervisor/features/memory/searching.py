"""A search as the settings shape it, whoever carries it out."""

import os
from collections.abc import Iterable
from pathlib import Path

from agentproc.protocol.memory import Hit, Notebook, SearchMemory
from agentproc.protocol.spaces import GROUP_NOTES, OWNERS_ALONE, Space
from supervisor.base.errors import UserError
from supervisor.config.features.memory import embedding_model, memory_config
from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.memory.requests import FindInMemory

USUAL_RESULTS = 6
MAX_RESULTS = 50
MAX_QUERY_CHARS = 2000


def notebook_of(settings: Settings, agent: AgentSettings, space: Space | None = None) -> Notebook:
    """The notes of a space. Without one, the owners'."""
    memory, workspace = memory_config(settings.config, agent.config), agent.spec.workspace.path
    plan, model = agent.spec.confinement, embedding_model(memory)
    written = (*(settings.config.agents.defaults.memory_search.extra_paths or ()), *(memory.extra_paths or ()))
    embedder, closed = f"{memory.provider} {model}" if model else "", agent.spec.tools.private_folders
    if not space or not space.home:
        index = plan.index if plan else str(settings.paths.own / "private" / agent.id / "index")
        return Notebook(workspace, _absolute(settings, written, workspace), index, embedder, _real(closed))
    opened = [space.root, *space.writable, *space.readable]
    if space.root == workspace:  # What is named for a dedicated agent is for all who use it.
        opened += _absolute(settings, agent.config.memory_search.extra_paths or (), workspace)
        closed += tuple(f"{workspace}/{name}" for name in OWNERS_ALONE)
    else:
        written += (GROUP_NOTES,)
        closed += (workspace,)
    extra = (path for path in _absolute(settings, written, space.root) if any(map(Path(path).is_relative_to, opened)))
    folder = Path(space.home).parent
    if not folder.is_dir():  # They have never written, and a search is no reason to make them a space.
        return Notebook(space.root, tuple(extra), closed=_real(closed))
    return Notebook(space.root, tuple(extra), str(folder / "index"), embedder, _real(closed), no_hard_links=True)


def _absolute(settings: Settings, written: Iterable[str], root: str) -> tuple[str, ...]:
    absolute = (path if path.startswith(("/", "~")) else f"{root}/{path}" for path in written)
    return tuple(dict.fromkeys(str(settings.paths.expand(path)) for path in absolute))


def _real(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(os.path.realpath, paths))


def search_request(settings: Settings, agent: AgentSettings, asked: FindInMemory) -> SearchMemory:
    if not 0 < len(query := asked.query.strip()) <= MAX_QUERY_CHARS:
        raise UserError(f"a query has 1 to {MAX_QUERY_CHARS} characters")
    rules = memory_config(settings.config, agent.config).query
    limit = max(1, min(asked.max_results or rules.max_results or USUAL_RESULTS, MAX_RESULTS))
    meaning = 0.5 if rules.hybrid.vector_weight is None else rules.hybrid.vector_weight
    words = 1 - meaning if rules.hybrid.text_weight is None else rules.hybrid.text_weight
    notebook = notebook_of(settings, agent, asked.space)
    return SearchMemory(notebook, query, limit, vector_weight=meaning / (meaning + words or 1))


def good_enough(settings: Settings, agent: AgentSettings, asked: FindInMemory, hits: list[Hit]) -> list[Hit]:
    usual = memory_config(settings.config, agent.config).query.min_score or 0
    return [hit for hit in hits if hit.score >= (usual if asked.min_score is None else asked.min_score)]
