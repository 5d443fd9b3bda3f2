"""Reloading the config. A reload is all or nothing."""

import logging
from collections.abc import Sequence
from contextlib import suppress

import trio

from agentproc.shared.threads import run_in_thread
from supervisor.base.errors import UserError
from supervisor.config.file.sources import Reader, read_text
from supervisor.config.problems import ConfigError
from supervisor.config.settings import Settings
from supervisor.gateway.core.config_source import ConfigSource
from supervisor.gateway.feature import Feature, GatewayContext, enter_phase
from supervisor.gateway.http.tls import tls_context, tls_problem

log = logging.getLogger("config")

_SETTLE_SECONDS = 20


class Reloader:
    """Replaces the running config, one reload at a time."""

    def __init__(self, gateway: GatewayContext, features: Sequence[Feature], source: ConfigSource) -> None:
        self._gateway = gateway
        self._features = features
        self._source = source
        self._one_at_a_time = trio.Lock()

    async def reload(self, *, dry_run: bool = False) -> list[str]:
        """Return what changed once it is live, or raise `UserError` having changed nothing."""
        async with self._one_at_a_time:
            if self._gateway.phase == "stopping":
                raise UserError("the gateway is stopping")
            if dry_run:
                return (await self.preview())[1]
            enter_phase(self._gateway, self._features, "reloading")
            try:
                return await self._replace()
            except UserError as error:
                self._source.rejection = str(error)
                log.error("reload refused; the running config stays: %s", error)
                raise
            finally:
                enter_phase(self._gateway, self._features, "ready")

    async def preview(self, read: Reader = read_text) -> tuple[Settings, list[str]]:
        """The settings that a reload would load if the files held what `read` gives, and what it would change."""
        new = await run_in_thread(self._source.load, read)
        address = await self._gateway.endpoint.address_problem(new.http.host, new.http.port)
        if problems := [*filter(None, (address, await run_in_thread(tls_problem, new)))]:
            raise ConfigError(problems)
        return new, self._changes(new)

    async def reload_quietly(self) -> None:
        """For a reload that nobody waits for. The log and `status` tell of a failure."""
        with suppress(UserError):
            await self.reload()

    async def watch(self) -> None:
        while True:
            await self._source.changed(self._gateway.settings.config.gateway.reload.debounce_ms / 1000)
            if self._gateway.settings.config.gateway.reload.mode != "off":
                await self.reload_quietly()

    async def _replace(self) -> list[str]:
        gateway = self._gateway
        new = await run_in_thread(self._source.load)
        tls = await run_in_thread(tls_context, new)
        if gateway.phase == "stopping":
            raise UserError("the gateway is stopping")
        changes = self._changes(new)
        moves = _moves(gateway.settings, new)
        listener = await gateway.endpoint.listen_instead(gateway.settings.http, new.http) if moves else None
        # Nothing can be refused from here on, and a caller that goes away must not leave it half done.
        with trio.move_on_after(_SETTLE_SECONDS, shield=True):
            old, gateway.settings, self._source.rejection = gateway.settings, new, None
            self._source.adopt(new)
            gateway.endpoint.tls = tls
            if listener:
                gateway.endpoint.serve(listener)
            gateway.agents.apply(new)
            self._source.remember(new)
            async with trio.open_nursery() as nursery:
                for feature in self._features:
                    nursery.start_soon(self._apply, feature, old, changes)
            await gateway.agents.settled()
        log.info("reloaded: %s", "; ".join(changes) or "no process needed a restart")
        return changes

    async def _apply(self, feature: Feature, old: Settings, changes: list[str]) -> None:
        if not await self._gateway.tasks.call(feature.apply, old):
            changes.append(f"{type(feature).__name__} failed to take up the new config; see `clawherd logs`")

    def _changes(self, new: Settings) -> list[str]:
        old = self._gateway.settings
        changes = [f"listen on {new.http.host}:{new.http.port}"] if _moves(old, new) else []
        if (secure := new.config.gateway.tls.enabled) != old.config.gateway.tls.enabled:
            changes.append(f"serve {'HTTPS' if secure else 'plain HTTP'}")
        changes += self._gateway.agents.changes(new)
        for feature in self._features:
            with self._gateway.tasks.guard_hook(feature.changes, UserError):
                changes += feature.changes(new)
        return changes


def _moves(old: Settings, new: Settings) -> bool:
    return (old.http.host, old.http.port) != (new.http.host, new.http.port)
