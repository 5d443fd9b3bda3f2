"""Accepting connections, on the HTTP port and on the control socket."""

import errno
import logging
from collections.abc import Callable

import trio

log = logging.getLogger("gateway")

_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS)
_RETRY_SECONDS = 0.05


async def accept(listener: trio.SocketListener, make_room: Callable[[], object] = lambda: None) -> trio.SocketStream:
    """The next connection. While there is no descriptor for it, it waits in the backlog and `make_room` is called."""
    has_warned = False
    while True:
        try:
            return await listener.accept()
        except OSError as error:
            if error.errno not in _SHORTAGES:
                raise
            if not has_warned:
                log.warning("new connections are waiting: %s", error.strerror)
            has_warned = True
        make_room()
        await trio.sleep(_RETRY_SECONDS)
