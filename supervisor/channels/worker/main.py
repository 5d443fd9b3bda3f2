"""The process of one account. It holds that account's credential and folder, and nothing else."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import msgspec
import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.lifecycle import REFUSED
from agentproc.protocol.link import Link
from agentproc.protocol.worker import exit_with_descendants, worker_handlers
from supervisor.channels import requests
from supervisor.channels.errors import AccountFailed, OutcomeUnknown, TryLater
from supervisor.channels.events import Incoming
from supervisor.channels.requests import Receive, ReportConnection, StartAccount
from supervisor.channels.worker.bridge import Bridge, run_both
from supervisor.channels.worker.driver import Driver
from supervisor.processes.child import connect

log = logging.getLogger("channel")

_CALL_SECONDS = 300
_CLOSING_SECONDS = 3
_DRIVER_METHODS: dict[type, str] = {
    requests.SendText: "send_text",
    requests.EditText: "edit_text",
    requests.SendFile: "send_file",
}
# The fields of each request are the arguments of its method.
_CONNECTOR_METHODS: dict[type, str] = {
    requests.Download: "download",
    requests.Delete: "delete",
    requests.React: "react",
    requests.Pin: "pin",
    requests.ReadChat: "read",
    requests.Typing: "typing",
    requests.MarkRead: "mark_read",
}


class AccountProcess:
    """Also the connector's `Inbox`."""

    _driver: Driver
    _connection: asyncio.Task[None] | None = None

    def __init__(self, connection: socket.socket, bridge: Bridge) -> None:
        handlers = worker_handlers()
        handlers.add(StartAccount, self._start)
        for request_type in (*_DRIVER_METHODS, *_CONNECTOR_METHODS):
            handlers.add(request_type, self._answer)
        self._link = Link(connection, handlers)
        self._bridge = bridge
        self._reported: ReportConnection | None = None

    async def serve(self) -> None:
        await self._link.serve()
        if self._connection:
            self._connection.cancel()
            with trio.move_on_after(_CLOSING_SECONDS):
                await self._bridge.on_asyncio(asyncio.wait([self._connection]))

    async def receive(self, message: Incoming) -> None:
        try:
            await self._bridge.on_trio(partial(self._link.call, Receive(message)))
        except CallFailed as error:
            raise TryLater(f"a message could not be stored: {error}") from None

    def connected(self, identity: str) -> None:
        self._report(ReportConnection("connected", identity))

    def disconnected(self, reason: str) -> None:
        self._report(ReportConnection("connecting", reason))

    def _report(self, report: ReportConnection) -> None:
        if report != self._reported:
            self._reported = report
            self._link.notify(report)

    async def _start(self, start: StartAccount) -> None:
        async def begin() -> None:
            self._driver = Driver(start)
            self._connection = asyncio.create_task(self._stay_connected())

        try:
            await self._bridge.on_asyncio(begin())
        except AccountFailed as error:
            raise CallFailed(str(error), REFUSED) from None

    async def _stay_connected(self) -> None:
        try:
            await self._driver.stay_connected(self)
        except AccountFailed as error:
            self._report(ReportConnection("failed", str(error)))
        except Exception:
            log.exception("the connector failed")
            exit_with_descendants(1)

    async def _answer(self, request: Any) -> object:
        if name := _DRIVER_METHODS.get(type(request)):
            call = partial(getattr(self._driver, name), request)
        else:
            method = getattr(self._driver.connector, _CONNECTOR_METHODS[type(request)])
            call = partial(method, *msgspec.structs.astuple(request))
        with trio.move_on_after(_CALL_SECONDS):
            return await self._bridge.on_asyncio(self._classified(call))
        raise OutcomeUnknown(f"the network did not answer within {_CALL_SECONDS} s")

    async def _classified(self, call: Callable[[], Awaitable[object]]) -> object:
        if not self._reported or self._reported.state != "connected":
            raise TryLater("the account is not connected")
        try:
            with self._driver.classifying():
                return await call()
        except AccountFailed as error:
            self._report(ReportConnection("failed", str(error)))
            raise


def main() -> None:
    connection = connect("channel")
    # At their ordinary level, libraries log each request with its address, which may hold the credential.
    logging.getLogger().setLevel(logging.WARNING)
    run_both(lambda bridge: AccountProcess(connection, bridge).serve())
    exit_with_descendants(0)


if __name__ == "__main__":
    main()
