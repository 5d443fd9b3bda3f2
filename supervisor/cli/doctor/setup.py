"""Findings about what the owner has set up: the config, keys, channels and the running gateway."""

from collections.abc import Iterator

from supervisor.base.damage import damaged_copies, describe_damage
from supervisor.base.errors import UserError
from supervisor.cli.doctor.finding import Finding
from supervisor.cli.service.systemctl import is_system
from supervisor.config.accounts.settings import resolve_accounts
from supervisor.config.models.access import obstacle
from supervisor.config.settings import Settings
from supervisor.gateway.control.client import NotRunning, call_gateway
from supervisor.gateway.control.requests import Status

_STATUS_SECONDS = 10
_HEALTHY = ("running", "stopped")


def config(settings: Settings) -> Iterator[Finding]:
    for problem in settings.warnings:
        if problem.path != "gateway.auth.token":  # The access check reports it, with a fix.
            yield Finding(
                "error" if problem.stops_agent else "warning", str(problem), f"change or remove {problem.path}"
            )


def keys(settings: Settings) -> Iterator[Finding]:
    for agent in settings.agents.values():
        if not agent.models:
            yield Finding("error", f"agent {agent.id} has no model", agent.no_model)
        for position, model in enumerate(agent.models):
            if problem := obstacle(settings, agent, model):
                yield Finding("warning" if position else "error", f"agent {agent.id} cannot call {model.ref}", problem)


def channels(settings: Settings) -> Iterator[Finding]:
    accounts = [account for account in resolve_accounts(settings.config, settings.environ).values() if account.enabled]
    if not accounts:
        yield Finding("ok", "none is set up; `clawherd channels add` connects one")
    for account in accounts:
        if account.obstacle:
            yield Finding("error", f"{account.name} cannot run", ": ".join(account.obstacle))


def gateway(settings: Settings) -> Iterator[Finding]:
    try:
        status = call_gateway(settings.paths, Status(), timeout=_STATUS_SECONDS)
    except NotRunning:
        remedy = "sudo systemctl start clawherd" if is_system() else "clawherd gateway install runs it as a service"
        yield Finding("warning", "no gateway is running", remedy)
        return
    except UserError as error:
        yield Finding("error", str(error), "clawherd gateway restart")
        return
    repairs = tuple(map(describe_damage, damaged_copies(settings.paths.own)))  # The stores' check reports these.
    for warning in status["warnings"]:
        if not warning.startswith(repairs):
            yield Finding("warning", warning, "fix it, then run `clawherd reload`")
    for worker in (*status["agents"], *status["channels"], *status["helpers"]):
        if worker["state"] not in _HEALTHY:
            message = f"{worker['id']} is {worker['state']}: {worker.get('reason') or 'no cause is known yet'}"
            remedy = "see `clawherd logs`; once it is fixed, run `clawherd reload`"
            yield Finding("error" if worker["state"] in ("blocked", "backoff") else "warning", message, remedy)
