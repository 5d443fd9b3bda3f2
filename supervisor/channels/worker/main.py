"""The process of one account. It holds that account's credential and folder, and nothing else."""

import asyncio
import gc
import logging
import socket
from functools import partial
from typing import Any

import msgspec

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.lifecycle import REFUSED, Ping
from agentproc.shared.worker import answer_ping, exit_with_descendants
from supervisor.base.chat_events import Incoming
from supervisor.channels import requests
from supervisor.channels.errors import AccountFailed, OutcomeUnknown, TryLater
from supervisor.channels.requests import Receive, ReportConnection, StartAccount
from supervisor.channels.worker.driver import ConnectorDriver
from supervisor.channels.worker.link import Handler, WorkerLink
from supervisor.gateway.processes.child import connect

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
    """Joins the supervisor's link to one connector, whose `EventSink` it is.

    Requests are refused with `TryLater` while the account is not connected, and each has a timeout.
    """

    _driver: ConnectorDriver
    _connection: asyncio.Task[None] | None = None

    def __init__(self) -> None:
        handlers: dict[type, Handler] = dict.fromkeys((*_DRIVER_METHODS, *_CONNECTOR_METHODS), self._answer)
        self._link = WorkerLink(handlers | {Ping: answer_ping, StartAccount: self._start})
        self._reported: ReportConnection | None = None

    async def serve(self, connection: socket.socket) -> None:
        """Until the supervisor hangs up. A library that stalls the loop also stops the heartbeat, and is replaced."""
        await asyncio.get_running_loop().create_unix_connection(lambda: self._link, sock=connection)
        await self._link.closed.wait()
        if self._connection:
            self._connection.cancel()
            await asyncio.wait([self._connection], timeout=_CLOSING_SECONDS)

    async def receive(self, message: Incoming) -> None:
        try:
            await self._link.call(Receive(message))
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
        try:
            self._driver = ConnectorDriver(start)
        except AccountFailed as error:
            raise CallFailed(str(error), REFUSED) from None
        gc.freeze()  # Or each full collection would go through all of the library, and stall a turn.
        self._connection = asyncio.create_task(self._stay_connected())

    async def _stay_connected(self) -> None:
        try:
            await self._driver.stay_connected(self)
        except AccountFailed as error:
            self._report(ReportConnection("failed", str(error)))
        except Exception:
            log.exception("the connector failed")
            exit_with_descendants(1)

    async def _answer(self, request: Any) -> object:
        if not self._reported or self._reported.state != "connected":
            raise TryLater("the account is not connected")
        if name := _DRIVER_METHODS.get(type(request)):
            call = partial(getattr(self._driver, name), request)
        else:
            method = getattr(self._driver.connector, _CONNECTOR_METHODS[type(request)])
            call = partial(method, *msgspec.structs.astuple(request))
        try:
            async with asyncio.timeout(_CALL_SECONDS):
                with self._driver.classifying():
                    return await call()
        except TimeoutError:
            raise OutcomeUnknown("the network did not answer in time") from None
        except AccountFailed as error:
            self._report(ReportConnection("failed", str(error)))
            raise


def main() -> None:
    connection = connect("channel")
    # At their ordinary level, libraries log each request with its address, which may hold the credential.
    logging.getLogger().setLevel(logging.WARNING)
    # Not `asyncio.run`, which would wait for the libraries' threads.
    asyncio.new_event_loop().run_until_complete(AccountProcess().serve(connection))
    exit_with_descendants(0)


if __name__ == "__main__":
    main()
