"""A search as the settings shape it, whoever carries it out."""

from agentproc.protocol.memory import Hit, Notebook, SearchMemory
from supervisor.base.errors import UserError
from supervisor.config.features.memory import embedding_model, memory_config
from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.memory.requests import FindInMemory

USUAL_RESULTS = 6
MAX_RESULTS = 50
MAX_QUERY_CHARS = 2000


def notebook_of(settings: Settings, agent: AgentSettings) -> Notebook:
    memory, workspace = memory_config(settings.config, agent.config), agent.spec.workspace.path
    written = (*(settings.config.agents.defaults.memory_search.extra_paths or ()), *(memory.extra_paths or ()))
    absolute = (path if path.startswith(("/", "~")) else f"{workspace}/{path}" for path in written)
    plan, model = agent.spec.confinement, embedding_model(memory)
    return Notebook(
        workspace,
        tuple(dict.fromkeys(str(settings.paths.expand(path)) for path in absolute)),
        plan.index if plan else str(settings.paths.own / "private" / agent.id / "index"),
        f"{memory.provider} {model}" if model else "",
    )


def search_request(settings: Settings, agent: AgentSettings, wanted: FindInMemory) -> SearchMemory:
    if not 0 < len(query := wanted.query.strip()) <= MAX_QUERY_CHARS:
        raise UserError(f"a query has 1 to {MAX_QUERY_CHARS} characters")
    rules = memory_config(settings.config, agent.config).query
    limit = max(1, min(wanted.max_results or rules.max_results or USUAL_RESULTS, MAX_RESULTS))
    meaning = 0.5 if rules.hybrid.vector_weight is None else rules.hybrid.vector_weight
    words = 1 - meaning if rules.hybrid.text_weight is None else rules.hybrid.text_weight
    return SearchMemory(notebook_of(settings, agent), query, limit, vector_weight=meaning / (meaning + words or 1))


def good_enough(settings: Settings, agent: AgentSettings, wanted: FindInMemory, hits: list[Hit]) -> list[Hit]:
    usual = memory_config(settings.config, agent.config).query.min_score or 0
    return [hit for hit in hits if hit.score >= (usual if wanted.min_score is None else wanted.min_score)]
