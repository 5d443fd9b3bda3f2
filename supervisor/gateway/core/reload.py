"""Which config runs: the one at start-up, and each that replaces it. A reload is all or nothing."""

import logging
import os
from typing import TYPE_CHECKING

import trio

from supervisor.base.errors import UserError
from supervisor.base.logs.secrets import SECRETS
from supervisor.config.file.sources import Reader, read_text
from supervisor.config.flags import GatewayFlags
from supervisor.config.loading.accepted import load_accepted, remember_accepted
from supervisor.config.loading.loader import load_from
from supervisor.config.paths import Paths
from supervisor.config.problems import ConfigError
from supervisor.config.settings import Settings
from supervisor.gateway.core.watch import FileWatch
from supervisor.gateway.http.tls import tls_context
from supervisor.gateway.logging import configure_logging

if TYPE_CHECKING:
    from supervisor.gateway.core.gateway import Gateway

log = logging.getLogger("config")

_SETTLE_SECONDS = 20


class Reloader:
    def __init__(self, paths: Paths, flags: GatewayFlags) -> None:
        # Why the config on disk is not the one that runs.
        self.rejection: str | None = None
        self._paths = paths
        self._flags = flags
        self._one_at_a_time = trio.Lock()
        self._watch = FileWatch()
        self._warned: set[tuple[str, str]] = set()

    def first_settings(self) -> Settings:
        """The config on disk or, if that is bad, the last one that was accepted."""
        try:
            return self._load()
        except ConfigError as error:
            accepted = load_accepted(self._paths, flags=self._flags)
            if accepted is None:
                raise
            self.rejection = str(error)
            return accepted

    def accept(self, settings: Settings) -> None:
        SECRETS.add(settings.secrets)
        configure_logging(settings.config.logging)
        self._watch.follow([str(self._paths.config), *settings.files])
        for warning in settings.warnings:
            if (warning.path, warning.message) not in self._warned:
                self._warned.add((warning.path, warning.message))
                log.warning("%s", warning)
        if self.rejection:
            log.error("the config is invalid, so the last accepted one is running: %s", self.rejection)
            return
        try:
            remember_accepted(settings)
        except OSError as error:
            log.warning("could not keep a copy of the accepted config: %s", error)

    async def reload(self, gateway: "Gateway", *, dry_run: bool = False) -> list[str]:
        """Return what changed once it is live, or raise `UserError` having changed nothing."""
        async with self._one_at_a_time:
            if gateway.phase == "stopping":
                raise UserError("the gateway is stopping")
            if dry_run:
                return (await self.preview(gateway))[1]
            gateway.announce("reloading")
            try:
                return await self._replace(gateway)
            except UserError as error:
                self.rejection = str(error)
                log.error("reload refused; the running config stays: %s", error)
                raise
            finally:
                gateway.announce("ready")

    async def preview(self, gateway: "Gateway", read: Reader = read_text) -> tuple[Settings, list[str]]:
        """The settings that a reload would load if the files held what `read` gives, and what it would change."""
        new = await trio.to_thread.run_sync(self._load, read)
        return new, _changes(gateway, new)

    async def reload_quietly(self, gateway: "Gateway") -> None:
        """For a reload that nobody waits for. The log and `status` tell of a failure."""
        try:
            await self.reload(gateway)
        except UserError:
            pass
        except Exception:
            log.exception("reload failed")

    async def watch(self, gateway: "Gateway") -> None:
        while True:
            await self._watch.changed(gateway.settings.config.gateway.reload.debounce_ms / 1000)
            if gateway.settings.config.gateway.reload.mode != "off":
                await self.reload_quietly(gateway)

    async def _replace(self, gateway: "Gateway") -> list[str]:
        new = await trio.to_thread.run_sync(self._load)
        tls = await trio.to_thread.run_sync(tls_context, new)
        if gateway.phase == "stopping":
            raise UserError("the gateway is stopping")
        changes = _changes(gateway, new)
        moves = _moves(gateway.settings, new)
        listener = await gateway.endpoint.listen_instead(gateway.settings.http, new.http) if moves else None
        # Nothing can be refused from here on, and a caller that goes away must not leave it half done.
        with trio.move_on_after(_SETTLE_SECONDS, shield=True):
            old, gateway.settings, self.rejection = gateway.settings, new, None
            self.accept(new)
            gateway.endpoint.tls = tls
            if listener:
                gateway.endpoint.serve(listener)
            gateway.agents.apply(new)
            async with trio.open_nursery() as nursery:
                for feature in gateway.features:
                    nursery.start_soon(feature.apply, old)
            await gateway.agents.settled()
        log.info("reloaded: %s", "; ".join(changes) or "no process needed a restart")
        return changes

    def _load(self, read: Reader = read_text) -> Settings:
        return load_from(read, self._paths, os.environ, fetch_secrets=True, flags=self._flags)


def _moves(old: Settings, new: Settings) -> bool:
    return (old.http.host, old.http.port) != (new.http.host, new.http.port)


def _changes(gateway: "Gateway", new: Settings) -> list[str]:
    changes = [f"listen on {new.http.host}:{new.http.port}"] if _moves(gateway.settings, new) else []
    if (secure := new.config.gateway.tls.enabled) != gateway.settings.config.gateway.tls.enabled:
        changes.append(f"serve {'HTTPS' if secure else 'plain HTTP'}")
    changes += gateway.agents.changes(new)
    return changes + [change for feature in gateway.features for change in feature.changes(new)]
