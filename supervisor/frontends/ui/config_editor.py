"""Editing the config's files as text. No secret is shown or lost, and no other editor's change is overwritten."""

import hashlib
from collections.abc import Sequence
from functools import partial

import msgspec
import trio

from agentproc.protocol.file_browser import CONFLICT
from agentproc.protocol.frames import Request
from agentproc.protocol.link import Handlers
from supervisor.base.errors import UserError
from supervisor.config.editing.editor import editing
from supervisor.config.file.sources import Sources, read_text
from supervisor.config.file.syntax import Document
from supervisor.config.problems import ConfigError, Problem
from supervisor.config.settings import Settings
from supervisor.frontends.ui.redaction import HiddenText
from supervisor.gateway.core.reload import Reloader
from supervisor.gateway.feature import GatewayContext


class ConfigFile(msgspec.Struct):
    file: str
    text: str  # with placeholders for its secrets
    revision: str
    files: list[str]  # the config, then its includes


class Preview(msgspec.Struct, rename="camel"):
    changes: list[str]
    warnings: Sequence[Problem]
    secrets_removed: int


class ReadConfig(Request[None, ConfigFile]):
    file: str | None = None


class EditConfig(Request[None, Preview]):
    """Validate an edited `ConfigFile` and say what a reload would do. With `save`, also write it; `Reload` applies."""

    file: str
    text: str
    revision: str
    save: bool = False


def add_handlers(handlers: Handlers, gateway: GatewayContext, reloader: Reloader) -> None:
    handlers.add(ReadConfig, lambda request: trio.to_thread.run_sync(_show, gateway.settings, request.file))
    handlers.add(EditConfig, partial(_edit, gateway, reloader))


def _show(settings: Settings, file: str | None) -> ConfigFile:
    file = file or str(settings.paths.config)
    sources = _sources(settings)
    hidden = _hide(settings, sources, file)
    return ConfigFile(file, hidden.text, _revision(hidden), list(sources.texts))


async def _edit(gateway: GatewayContext, reloader: Reloader, edit: EditConfig) -> Preview:
    hidden = await trio.to_thread.run_sync(_as_opened, gateway.settings, edit)
    text = hidden.restore(edit.text)
    try:
        new, changes = await reloader.preview(lambda f: text if f == edit.file else read_text(f))
    except ConfigError as error:
        raise ConfigError([_without_secrets(problem, hidden) for problem in error.problems]) from None
    if edit.save:
        await trio.to_thread.run_sync(_save, gateway.settings, edit, text)
    return Preview(changes, [_without_secrets(each, hidden) for each in new.warnings], hidden.removed_by(edit.text))


def _save(settings: Settings, edit: EditConfig, text: str) -> None:
    try:
        with editing(settings.paths) as draft:
            _as_opened(settings, edit)
            draft.rewrite(edit.file, text)
            draft.save()
    except OSError as error:
        raise UserError(f"cannot write {edit.file}: {error.strerror}") from None


def _as_opened(settings: Settings, edit: EditConfig) -> HiddenText:
    hidden = _hide(settings, _sources(settings), edit.file)
    if _revision(hidden) != edit.revision:
        raise UserError(f"{edit.file} has changed since you opened it, so nothing was saved", CONFLICT)
    return hidden


def _sources(settings: Settings) -> Sources:
    try:
        return Sources(settings.paths.config, settings.environ)
    except ConfigError as error:
        raise UserError(f"{error}. Mend that on the server: until then its secrets cannot be hidden") from None


def _hide(settings: Settings, sources: Sources, file: str) -> HiddenText:
    if file not in sources.texts:
        raise UserError(f"{file[:200]} is not part of the config")
    return HiddenText(Document(file, sources.texts[file]), sources.root, settings.secrets)


def _without_secrets(problem: Problem, hidden: HiddenText) -> Problem:
    """A message may quote a value, and a placeholder may have been moved there."""
    message = problem.message
    for secret in hidden.secrets:
        message = message.replace(secret, "***") if len(secret) > 3 else message
    return msgspec.structs.replace(problem, message=message)


def _revision(hidden: HiddenText) -> str:
    """The same only if the file is, and each placeholder stands for what it did."""
    return hashlib.sha256(msgspec.json.encode((hidden.text, hidden.secrets))).hexdigest()
