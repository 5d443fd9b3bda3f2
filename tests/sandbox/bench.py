"""The real toolbox and sandbox feature in one process, with a stand-in for the rest of the gateway."""

from types import SimpleNamespace

from agentproc.protocol.link import Handlers
from supervisor.base.envelope import OPERATOR, TurnOptions
from supervisor.base.tasks import Tasks
from supervisor.config.loading.loader import settings_from
from supervisor.config.people.access import resolve_access
from supervisor.config.people.household import Household
from supervisor.features.sandbox.feature import Sandboxes
from tests.tools.bench import Bench


class SandboxBench(Bench):
    def __init__(self, home, nursery, config):
        home.workspace.mkdir(parents=True, exist_ok=True)
        settings = settings_from(config, home.paths)
        gateway = SimpleNamespace(settings=settings, household=Household(settings, {}), tasks=Tasks(nursery))
        gateway.turns = SimpleNamespace(find_run=lambda *_: self.run)
        self.run = SimpleNamespace(id="run", gateway=gateway, agent=settings.agent(), session_key="agent:main:main")
        self.run.check_tool = lambda *_: None
        self.feature = Sandboxes(gateway)
        self.feature.serve_agent("main", handlers := Handlers())
        super().__init__(home.workspace, nursery, handlers)

    async def begin(self):
        run = self.run
        run.access = resolve_access(run.gateway.household, run.agent, run.session_key, OPERATOR, TurnOptions())
        await self.feature.prepare(run, self.turn)
        return self
