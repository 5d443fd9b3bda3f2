"""How a feature joins the gateway. `supervisor/cli/features.py` lists the features and hands each what it needs."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar, TypeVarTuple, cast

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.link import Handlers
from agentproc.protocol.turns import RunTurn
from supervisor.base.errors import UserError
from supervisor.base.tasks import Tasks
from supervisor.config.settings import Settings
from supervisor.gateway.agents.registry import Agents
from supervisor.gateway.http.endpoint import Endpoint
from supervisor.gateway.http.server import Routes
from supervisor.gateway.preferences import Preferences
from supervisor.gateway.processes.table import ProcessTable
from supervisor.gateway.processes.template import Template
from supervisor.gateway.state import GatewayState, Phase
from supervisor.gateway.turns.dispatcher import Dispatcher
from supervisor.gateway.turns.hooks import TurnHooks
from supervisor.gateway.turns.run import Run

ArgsT = TypeVarTuple("ArgsT")
FeatureT = TypeVar("FeatureT", bound="Feature")


class GatewayContext(GatewayState):
    """All that a feature sees of the gateway: the shared state, the way in for messages, and the HTTP port.

    It gives no access to other features. A feature that needs one takes it in its constructor.
    """

    def __init__(
        self, settings: Settings, tasks: Tasks, template: Template, agent_handlers: Callable[[str], Handlers]
    ) -> None:
        processes = ProcessTable()
        agents = Agents(template, processes, tasks, agent_handlers)
        super().__init__(settings, tasks, processes, agents, Preferences(settings.paths.own / "preferences.json"))
        self.turns = Dispatcher(self)
        self.endpoint = Endpoint(self)


class Feature(TurnHooks):
    """One part of the product. Every hook is optional; `TurnHooks` has those that concern turns.

    An exception in a hook is logged and shown by `status`, and the other features go on.

    Its module is imported at each start, so it keeps heavy imports inside the methods that need them.
    """

    def __init__(self, gateway: GatewayContext) -> None:
        self.gateway = gateway

    async def run(self) -> None:
        """Background work, cancelled when the gateway stops. After an exception it is called again."""

    def serve_agent(self, agent_id: str, handlers: Handlers) -> None:
        """Answer an agent's requests. Look its `run_id` up with `gateway.turns.find_run(agent_id, run_id)`."""

    def serve_control(self, handlers: Handlers) -> None:
        """Answer the command line's requests, which carry the owner's authority."""

    def serve_http(self, routes: Routes) -> None:
        """Add HTTP routes."""

    def changes(self, new: Settings) -> list[str]:
        """What `apply` would do if `new` replaced `gateway.settings`, a line each."""
        return []

    async def apply(self, old: Settings) -> None:
        """`gateway.settings` has been replaced. It is too late to refuse: that is for the config's checks."""

    def announce(self, phase: Phase) -> None:
        """The gateway entered a phase. From `stopping` on, no new turn starts."""

    async def drain(self) -> None:
        """The last turn has ended. Finish what is in hand, within a few seconds, before `run` is cancelled."""

    async def status(self) -> dict[str, Any]:
        """Top-level fields for `status --json`. Lists under one key are joined; `warnings` and `helpers` are shown."""
        return {}


class _Unavailable(Feature):
    """Stands in for a feature whose constructor failed. Other features fail only where they use it."""

    def __init__(self, gateway: GatewayContext, kind: type[Feature]) -> None:
        super().__init__(gateway)
        self._is_needed = kind.guards_turns
        self._reason = f"{kind.__name__} failed to start; see `clawherd logs`, then restart the gateway"

    def __getattr__(self, name: str) -> NoReturn:
        raise CallFailed(self._reason, "unavailable")

    async def prepare(self, run: Run, turn: RunTurn) -> None:
        if self._is_needed:
            raise CallFailed(self._reason, "unavailable")

    async def status(self) -> dict[str, Any]:
        return {"warnings": [self._reason]}


def construct(kind: Callable[[GatewayContext, *ArgsT], FeatureT], gateway: GatewayContext, *uses: *ArgsT) -> FeatureT:
    """The feature, or a stand-in if its constructor fails. A `UserError` refuses the start, as for newer state."""
    with gateway.tasks.guard_hook(kind, UserError):
        return kind(gateway, *uses)
    return cast(FeatureT, _Unavailable(gateway, cast(type[Feature], kind)))


def enter_phase(gateway: GatewayContext, features: Sequence[Feature], phase: Phase) -> None:
    """Tell every feature. `stopping` is final."""
    if gateway.phase == "stopping":
        return
    gateway.phase = phase
    for feature in features:
        with gateway.tasks.guard_hook(feature.announce):
            feature.announce(phase)
