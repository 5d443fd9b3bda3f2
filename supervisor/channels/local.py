"""Runs a connector inside the command line's own process: to check a credential, to log in and to log out."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

from agentproc.protocol.blocking_link import BlockingLink
from supervisor.base.logs.secrets import SECRETS
from supervisor.channels.connector import Connector
from supervisor.channels.control import BorrowAccount
from supervisor.channels.errors import NetworkError, TryLater
from supervisor.channels.launch import greeting_for
from supervisor.channels.worker.driver import ConnectorDriver
from supervisor.config.accounts.settings import AccountSettings
from supervisor.config.paths import Paths
from supervisor.gateway.control.client import NotRunning, connect

T = TypeVar("T")

CHECK_SECONDS = 20


def with_connector(
    account: AccountSettings, paths: Paths, use: Callable[[Connector[Any]], Awaitable[T]], seconds: float | None = None
) -> T:
    """Raises `UserError` or `NetworkError`."""
    greeting = greeting_for(account, paths, {})

    async def run() -> T:
        driver = ConnectorDriver(greeting)
        with driver.classifying():
            return await asyncio.wait_for(use(driver.connector), seconds)

    paths.own.mkdir(0o700, parents=True, exist_ok=True)
    account.folder(paths).mkdir(0o700, parents=True, exist_ok=True)
    try:
        return asyncio.run(run())
    except TimeoutError:
        raise TryLater(f"{account.network.title} did not answer in time") from None
    except NetworkError as error:
        error.args = (SECRETS.mask(f"{account.name}: {error}"),)
        raise


def check_account(account: AccountSettings, paths: Paths) -> str:
    return with_connector(account, paths, lambda connector: connector.check(), CHECK_SECONDS)


@contextmanager
def borrowed(account: AccountSettings, paths: Paths) -> Iterator[None]:
    """A running gateway keeps the account stopped for this long, since a login has room for only one user."""
    with ExitStack() as held:
        with suppress(NotRunning):
            connection = held.enter_context(connect(paths))
            BlockingLink(connection).begin(BorrowAccount(account.name))
        yield
