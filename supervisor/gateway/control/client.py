"""Calls the running gateway from the command line, without the cost of importing Trio."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress

from agentproc.protocol.blocking_link import BlockingLink
from agentproc.protocol.frames import (
    ItemT,
    LinkClosed,
    Request,
    ResultT,
)
from supervisor.base.debian_package import FOR_SERVICE
from supervisor.base.errors import UserError
from supervisor.config.paths import Paths
from supervisor.gateway.control.address import socket_address


class NotRunning(UserError):
    pass


def connect(paths: Paths) -> socket.socket:
    """A connection to the gateway, for a `Link`. Raises `NotRunning`."""
    connection = socket.socket(socket.AF_UNIX)
    try:
        with socket_address(paths.control_socket) as address:
            connection.connect(address)
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        remedy = "sudo systemctl start clawherd" if FOR_SERVICE in os.environ else "clawherd gateway"
        raise NotRunning(f"no gateway is running on {paths.state}; start one with `{remedy}`") from None
    return connection


def is_running(paths: Paths) -> bool:
    with suppress(NotRunning), connect(paths):
        return True
    return False


def call_gateway(
    paths: Paths,
    request: Request[ItemT, ResultT],
    on_item: Callable[[ItemT], None] | None = None,
    timeout: float | None = 60,
) -> ResultT:
    with connect(paths) as connection:
        connection.settimeout(timeout)
        try:
            return BlockingLink(connection).call(request, on_item)
        except TimeoutError:
            raise UserError(f"the gateway did not answer within {timeout:g} s") from None
        except (LinkClosed, ConnectionResetError):
            raise UserError("the gateway stopped before it answered") from None
