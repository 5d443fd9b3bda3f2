"""Counts what each call uses, writes it behind the turn, and holds each agent to its daily budget."""

import logging
from collections import defaultdict
from datetime import date
from functools import partial

import trio

from agentproc.protocol.frames import CallFailed, FailureKind
from agentproc.protocol.models import ModelSpec
from agentproc.protocol.reusable_event import ReusableEvent
from agentproc.shared.threads import run_in_thread
from supervisor.base.errors import UserError
from supervisor.config.models.ledger import Column, Ledger, Totals, UsageKey, dollars, today, total
from supervisor.config.settings import AgentSettings
from supervisor.gateway.state import GatewayState
from supervisor.gateway.turns.run import Run

log = logging.getLogger("models")

# The kinds of a refusal. Only the day's first is worth a notice that nobody asked for.
BUDGET: FailureKind = "budget"
BUDGET_AGAIN: FailureKind = "budget_again"

_WRITE_DELAY = 1


class Spending:
    def __init__(self, gateway: GatewayState) -> None:
        self._gateway = gateway
        self._ledger = Ledger(gateway.settings.paths)
        self._unwritten: dict[UsageKey, Totals] = defaultdict(Totals)
        self._has_unwritten = ReusableEvent()
        self._file = trio.Lock()
        # For agents with a budget: what they have used on `_day`, and the run that heard first of its end.
        self._day: date | None = None
        self._used: dict[str, Totals] = {}
        self._told: dict[str, str | None] = {}

    def count(self, run: Run, model: ModelSpec, used: Totals) -> None:
        self._unwritten[UsageKey(str(self._today()), run.agent_id, run.session_key, model.ref)] += used
        if run.agent_id in self._used:
            self._used[run.agent_id] += used
        self._has_unwritten.set()

    async def write_behind(self) -> None:
        while True:
            await self._has_unwritten.wait()
            await trio.sleep(_WRITE_DELAY)
            self._has_unwritten.clear()
            await self.write()

    async def write(self) -> None:
        """What cannot be written is kept for the next time."""
        async with self._file:
            entries, self._unwritten = self._unwritten, defaultdict(Totals)
            try:
                if entries:
                    with trio.CancelScope(shield=True):  # SQLite's own time-out bounds it.
                        await run_in_thread(self._ledger.add, entries)
            except (UserError, OSError) as error:
                log.error("usage is not being stored: %s", error)
                for account, used in entries.items():
                    self._unwritten[account] += used

    async def totals(self, by: Column, *, since: date | None = None, **matching: str | None) -> dict[str, Totals]:
        await self.write()
        return await run_in_thread(partial(self._ledger.totals, by, since=since, **matching))

    async def session_facts(self, agent: AgentSettings, session_key: str) -> dict[str, str]:
        try:
            session = await self.totals("session", session=session_key)
            day = await self.totals("agent", since=today(self._gateway.settings), agent=agent.id)
        except UserError as error:
            return {"Usage": str(error)}
        return {"Usage here": str(total(session.values())), "Agent today": str(total(day.values()))}

    async def check_budget(self, run: Run) -> None:
        """Raise `CallFailed` if the run's agent may spend no more today."""
        agent = run.agent
        if not (reason := await self.exhaustion(agent)):
            return
        if agent.id not in self._told:
            self._told[agent.id] = None
            if await run_in_thread(self._ledger.claim_notice, agent.id, self._today()):
                self._told[agent.id] = run.id
                log.warning("%s", reason)
        raise CallFailed(reason, BUDGET if self._told.get(agent.id) == run.id else BUDGET_AGAIN)

    async def exhaustion(self, agent: AgentSettings) -> str | None:
        """The sentence that says that the agent's budget is used up, if it is."""
        money, tokens = agent.own.daily_budget_usd, agent.own.daily_budget_tokens
        if not (money or tokens):
            return None
        used = await self._used_today(agent.id)
        if money and used.cost >= money:
            budget, key = dollars(money), "dailyBudgetUsd"
        elif tokens and used.tokens >= tokens:
            budget, key = f"{tokens:,.0f} tokens", "dailyBudgetTokens"
        else:
            return None
        remedy = f"it answers again after midnight, or once clawherd.agents.{agent.id}.{key} is raised"
        return f"agent {agent.id} has used its daily budget of {budget}; {remedy}"

    async def _used_today(self, agent_id: str) -> Totals:
        day = self._today()
        if agent_id not in self._used:
            async with self._file:
                stored = await run_in_thread(partial(self._ledger.totals, "agent", since=day, agent=agent_id))
                waiting = (used for account, used in self._unwritten.items() if account[:2] == (str(day), agent_id))
                used = sum(waiting, stored.get(agent_id, Totals()))
                if day != self._day:
                    return Totals()
                self._used[agent_id] = used
        return self._used[agent_id]

    def _today(self) -> date:
        if (day := today(self._gateway.settings)) != self._day:
            self._day, self._used, self._told = day, {}, {}
        return day
