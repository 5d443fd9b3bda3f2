"""One turn, as the supervisor holds it: the authority against which an agent's requests are checked."""

import logging
import secrets
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING

import trio

from agentproc.protocol.frames import CallFailed, LinkClosed, describe_unexpected
from agentproc.protocol.models import ModelSpec
from agentproc.protocol.tools import AGENT_TOOLS
from agentproc.protocol.turns import MessageEnded, Notice, RunTurn, TurnEvent, TurnResult
from supervisor.base.envelope import Outcome
from supervisor.base.logs.secrets import SECRETS
from supervisor.config.policy.tools import ToolDecision, decide_tools
from supervisor.config.settings import AgentSettings
from supervisor.gateway.turns.plan import plan_turn
from supervisor.gateway.turns.submission import Submission
from supervisor.gateway.turns.tools import SupervisorTool

if TYPE_CHECKING:
    from supervisor.gateway.core.gateway import Gateway
    from supervisor.gateway.turns.lane import Lane

log = logging.getLogger("routing")

_HELD = Notice("⏳ I am about to restart with new settings, and will answer once other work is out of the way.")
_RESUMED = Notice("I was restarted with new settings, and will go on from where that left me.")


class Run:
    def __init__(self, gateway: "Gateway", lane: "Lane", submissions: list[Submission]) -> None:
        self.id = secrets.token_hex(8)
        self.gateway = gateway
        self.lane = lane
        self.submissions = submissions
        self.lead = submissions[0]
        self.agent_id = lane.agent_id
        self.session_key = lane.session_key
        self.origin = self.lead.origin
        self.options = self.lead.options
        self.models: dict[str, ModelSpec] = {}  # those that it may call, by reference
        self.tools: dict[str, SupervisorTool] = {}  # those that exist, before policy
        self.turn: RunTurn | None = None  # as it was sent
        self.heard_from_agent = False
        self.onlookers: list[Callable[[TurnEvent], None]] = []  # hear what its reply hears, and must not block
        self.began = trio.current_time()
        self.outcome = Outcome("stopped")  # until it has ended
        self._scope = trio.CancelScope()
        self._cancelled: Outcome | None = None
        self._planned_under = gateway.settings

    @property
    def agent(self) -> AgentSettings:
        """The agent's settings as they are now, which a reload may have changed since the run began."""
        if agent := self.gateway.settings.agents.get(self.agent_id):
            return agent
        raise CallFailed(f"agent {self.agent_id} is no longer in the config", "denied")

    def decide(self, model_ref: str) -> ToolDecision:
        limit = self.options.tool_limit
        available = [name for name in (*AGENT_TOOLS, *self.tools) if limit is None or name in limit]
        settings, depth = self.gateway.settings, self.options.spawn_depth
        return decide_tools(
            settings, self.agent, self.session_key, model_ref, available, origin=self.origin, depth=depth
        )

    def check_tool(self, model_ref: str, name: str) -> None:
        """Raise `CallFailed` unless policy allows the tool at this moment."""
        refusal = self.decide(model_ref).refusal(name) if model_ref in self.models else "That is not this run's model."
        if refusal:
            logging.getLogger("tools").warning("refused in %s: %s", self.session_key, refusal)
            raise CallFailed(refusal, "denied")
        if name in AGENT_TOOLS and name not in ("exec", "process"):  # Each command is placed anew.
            self.check_files()

    def check_files(self) -> None:
        """Raise `CallFailed` if a reload has taken away folders that the turn was given."""
        if self.gateway.settings is not self._planned_under:
            from supervisor.config.policy.narrowing import narrowed_by

            if setting := narrowed_by(self._planned_under, self.gateway.settings, self.agent.id, self.session_key):
                reason = f"The owner changed {setting} during this turn. Files can be used again from the next message."
                raise CallFailed(reason, "denied")

    def emit(self, event: TurnEvent) -> None:
        self.lead.reply.event(event)
        for onlooker in self.onlookers:
            onlooker(event)

    def cancel(self, outcome: Outcome) -> bool:
        """False if it was already being cancelled."""
        first, self._cancelled = self._cancelled is None, self._cancelled or outcome
        self._scope.cancel()
        return first

    async def execute(self) -> Outcome:
        """Never raises: whatever goes wrong is this turn's outcome."""
        with self.gateway.turns.registered(self):
            self.outcome = await self._attempt()
        return self.outcome

    async def _attempt(self) -> Outcome:
        try:
            with self._scope:
                return Outcome("answered", result=await self._take_slot())
        except CallFailed as error:
            log.warning("the turn in %s failed: %s", self.session_key, error)
            return Outcome("failed", SECRETS.mask(str(error)), cause=error.kind)
        except Exception as error:
            log.exception("the turn in %s failed", self.session_key)
            return Outcome("failed", describe_unexpected(error), cause="error")
        assert self._cancelled
        return self._cancelled

    async def _take_slot(self) -> TurnResult:
        async with nullcontext() if self.options.nested else self.gateway.agents[self.agent_id].slots:
            seconds = self.options.timeout_seconds or self.agent.turn_seconds
            with trio.move_on_after(seconds):
                return await self._until_answered()
        raise CallFailed(f"the turn was stopped at its time limit of {seconds:g} s", "timeout")

    async def _until_answered(self) -> TurnResult:
        host = self.gateway.agents[self.agent_id]
        deaths, was_replaced = 0, False
        while True:
            async with host.in_use(self._tell_of_delay, nested=self.options.nested) as link:
                replacements = host.replacements
                self.lead.reply.started(self)
                if was_replaced and (self._is_attended or self.lead.reply.live):
                    self.emit(MessageEnded(""))
                    self.emit(_RESUMED)
                self._planned_under = self.gateway.settings
                self.turn = await plan_turn(self)
                try:
                    return await link.call(self.turn, self.emit)
                except LinkClosed:
                    reason = await host.worker.why_closed(link)
            was_replaced = host.replacements != replacements
            deaths += not was_replaced
            # A turn that the agent never took up is safe to send once more, whoever waits for it.
            if deaths > max(self.lead.resumes, not self.heard_from_agent) and not was_replaced:
                raise CallFailed(f"agent {self.agent_id} was restarted during this turn: {reason}", "crashed")

    @property
    def _is_attended(self) -> bool:
        """Only a person's message follows the session's `/queue`: a program's names its mode."""
        return self.lead.queue_mode is None and not self.options.overheard

    def _tell_of_delay(self) -> None:
        if self._is_attended and not self.turn:
            self.emit(_HELD)
