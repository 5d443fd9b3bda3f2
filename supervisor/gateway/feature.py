"""How a sub-package joins the gateway: its `feature.py` names a `Feature` subclass as `FEATURE`.

Every such module is imported at start-up, so it keeps heavy imports inside the methods that need them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from agentproc.protocol.link import Handlers
    from agentproc.protocol.turns import RunTurn, UserInput
    from supervisor.config.settings import AgentSettings, Settings
    from supervisor.gateway.core.gateway import Gateway
    from supervisor.gateway.http.server import Routes
    from supervisor.gateway.turns.run import Run
    from supervisor.gateway.turns.tools import SupervisorTool

Phase = Literal["ready", "reloading", "stopping"]


class Feature:
    """Every hook is optional. Features reach each other through `gateway.feature(TheClass)`."""

    # Hooks are called in ascending order.
    order = 0

    def __init__(self, gateway: "Gateway") -> None:
        self.gateway = gateway

    async def run(self) -> None:
        """Background work, cancelled when the gateway stops. An exception that escapes ends the gateway."""

    def serve_agent(self, agent_id: str, handlers: "Handlers") -> None:
        """Answer an agent's requests. Look its `run_id` up with `gateway.turns.find_run(agent_id, run_id)`."""

    def serve_control(self, handlers: "Handlers") -> None:
        """Answer the command line's requests, which carry the owner's authority."""

    def serve_http(self, routes: "Routes") -> None:
        """Add HTTP routes."""

    async def tools(self, agent: "AgentSettings") -> "dict[str, SupervisorTool]":
        """Tools that are known only at run time. The fixed ones are the modules of `supervisor.features.tools`."""
        return {}

    async def prepare(self, run: "Run", turn: "RunTurn") -> None:
        """Add to a turn before it goes to the agent, or fail it with `CallFailed`."""

    async def steer(self, run: "Run", inputs: "list[UserInput]") -> None:
        """Replace items of `inputs`, which are about to join a running turn and so miss `prepare`."""

    def finished(self, run: "Run") -> None:
        """A run has ended, however it did."""

    def changes(self, new: "Settings") -> list[str]:
        """What `apply` would do if `new` replaced `gateway.settings`, a line each."""
        return []

    async def apply(self, old: "Settings") -> None:
        """`gateway.settings` has been replaced. This must not fail: validation has had its say."""

    def announce(self, phase: Phase) -> None:
        """The gateway entered a phase. From `stopping` on, no new turn starts."""

    async def drain(self) -> None:
        """The last turn has ended. Finish what is in hand, within a few seconds, before `run` is cancelled."""

    async def session_facts(self, agent: "AgentSettings", session_key: str) -> dict[str, str]:
        """Lines for `/status`, by their label."""
        return {}

    async def status(self) -> dict[str, Any]:
        """Top-level fields for `status --json`. Lists under one key are joined; `warnings` and `helpers` are shown."""
        return {}


def feature_types() -> list[type[Feature]]:
    modules = (
        import_module(f"supervisor.{name}.feature")
        for name in [
            "features.adoption",
            "features.approvals",
            "gateway.broker",
            "features.browser",
            "channels",
            "features.embedded",
            "features.mcp",
            "features.media",
            "features.memory",
            "frontends.metrics",
            "features.sandbox",
            "features.schedule",
            "features.sessions",
            "features.skills",
            "features.subagents",
            "features.systemd",
            "features.terminal",
            "frontends.ui",
            "features.webtools",
        ]
    )
    return sorted((module.FEATURE for module in modules), key=lambda feature: feature.order)
