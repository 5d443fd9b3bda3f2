"""The answer to an agent that asks to run a command."""

import logging
from functools import partial
from typing import TYPE_CHECKING

from agentproc.protocol.sandbox import AuthorizeCommand, Placement
from agentproc.shared.threads import run_in_thread
from supervisor.base.logs.secrets import SECRETS
from supervisor.features.approvals.pending import EXPIRY_SECONDS, PendingApprovals
from supervisor.features.approvals.placement import check_sandbox_command, denied, runs_in_sandbox
from supervisor.features.approvals.prompt import announce
from supervisor.features.approvals.requests import Approval
from supervisor.features.approvals.rules import ExecRules, exec_config, host_rules
from supervisor.features.approvals.store import add_entries
from supervisor.gateway.turns.run import Run

if TYPE_CHECKING:
    from supervisor.features.approvals.allowlist import Verdict


MAX_COMMAND_CHARS = 20_000


async def place_command(run: Run, request: AuthorizeCommand, pending: PendingApprovals) -> Placement:
    """Raises `CallFailed` for a command that may not run. It may wait for a person."""
    rules = _rules_on_host(run, request)
    if rules is None:
        return Placement(sandboxed=True)
    if rules.security == "full" and rules.ask != "always":
        return Placement(sandboxed=False)
    verdict = _judge(run, request, rules)
    if rules.ask == "always" or (verdict.miss and rules.ask == "on-miss"):
        await _get_approval(run, request, rules, verdict, pending)
        # The config may have changed during the wait.
        if _rules_on_host(run, request) is None:
            return Placement(sandboxed=True)
    elif verdict.miss:
        raise denied(f"{verdict.miss}, and only listed programs may run (see `clawherd approvals allowlist add`)")
    return Placement(sandboxed=False, command=verdict.command or None)


def _rules_on_host(run: Run, request: AuthorizeCommand) -> ExecRules | None:
    """None for a command that runs in the container."""
    run.check_tool(request.model_ref, "exec")
    if runs_in_sandbox(run, request):
        check_sandbox_command(run)
        return None
    rules = host_rules(run.gateway.settings, run.agent)
    if rules.security == "deny":
        raise denied('security is "deny" in tools.exec or in exec-approvals.json')
    if run.turn and run.turn.sandbox:
        logging.getLogger("sandbox").info("a command of %s is to run on the host", run.session_key)
    return rules


def _judge(run: Run, request: AuthorizeCommand, rules: ExecRules) -> "Verdict":
    from supervisor.features.approvals.allowlist import Allowlist

    if sum(map(len, (request.command, request.workdir, *request.env, *request.env.values()))) > MAX_COMMAND_CHARS:
        raise denied(f"a command that must be checked or approved can have at most {MAX_COMMAND_CHARS} characters")
    settings = run.gateway.settings
    allowlist = Allowlist(rules.allowlist, exec_config(settings.config, run.agent.config), settings.paths)
    return allowlist.judge(request.command, request.workdir, request.env)


async def _get_approval(
    run: Run, request: AuthorizeCommand, rules: ExecRules, verdict: "Verdict", pending: PendingApprovals
) -> None:
    always = rules.ask == "always"
    approval = Approval(
        run.agent_id,
        run.session_key,
        SECRETS.mask(request.command),
        request.workdir,
        {name: SECRETS.mask(value) for name, value in request.env.items()},
        reason="every command needs approval" if always else SECRETS.mask(verdict.miss or ""),
        can_remember=bool(verdict.remember) and not always,
    )
    decision = await pending.ask(approval, partial(announce, run))
    if decision == "deny":
        raise denied("the user denied it. Do not try to reach the same end another way")
    if decision is None and rules.ask_fallback != "full" and (rules.ask_fallback == "deny" or verdict.miss):
        raise denied(f"nobody approved it within {EXPIRY_SECONDS // 60} minutes")
    if decision == "allow-always" and approval.can_remember:
        remember = partial(add_entries, run.gateway.settings.paths, run.agent_id, verdict.remember, source=decision)
        await run_in_thread(remember)
