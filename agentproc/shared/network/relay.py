"""The only way out of an isolated network: it makes each TCP connection that the supervisor allows."""

import contextlib
import errno
import logging
import os
import select
import socket
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial

import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.link import Link
from agentproc.protocol.network import AuthorizeConnection, CommandNetwork
from agentproc.shared.network.connects import PausedConnect
from agentproc.shared.network.dns import NameServer
from agentproc.shared.network.inside import LOOPBACKS, Address, IsolatedNetwork, receive_descriptors
from agentproc.shared.network.streams import connect_any, join

log = logging.getLogger("network")

# Each takes two descriptors, of the 1,024 that a process usually has. Further ones wait.
MAX_CONNECTIONS = 300
# A call is paused for no longer than this on a slow host, so that the program's own time limits apply.
_PAUSE_SECONDS = 0.5
# How long a program has to arrive: when its call is resumed, and when it must first repeat its SYN.
_ARRIVAL_SECONDS, _LATE_ARRIVAL_SECONDS = 5, 35
_LAST_BYTES_SECONDS = 60
_KEPT_REFUSALS = 50
_MAX_SHOWN_REFUSALS = 3
_NO_NAMESPACE = (
    "this host refuses them one of their own ({}). The owner can renew the service with `clawherd gateway install`, "
    'or give them the host\'s with `network.mode: "open"`.'
)


class Relays:
    """The relays of one process. Those of one holder reach each other's servers, as its commands expect."""

    def __init__(self, link: Link, nursery: trio.Nursery) -> None:
        self.link = link
        self.room = trio.CapacityLimiter(MAX_CONNECTIONS)
        self._nursery = nursery
        self._running: list[_Relay] = []
        self._published: dict[int, trio.CancelScope] = {}
        self._refusals: deque[tuple[int, str]] = deque(maxlen=_KEPT_REFUSALS)
        self.failure: str | None = None  # why a network could not be made

    def start(self, holder: str, network: CommandNetwork, supplier: socket.socket) -> None:
        """`supplier` is the other end of the socket that `isolate` is given. The relay ends when that closes."""
        self._nursery.start_soon(self._run, _Relay(self, holder, network, supplier))

    def note_refusal(self, thread: int, reason: str) -> None:
        with contextlib.suppress(OSError):
            self._refusals.append((os.getsid(thread), reason))

    def take_refusals(self, session: int | None = None) -> list[str]:
        """Why connections were refused since this was last asked: those of one process session, or all."""
        taken = [each for each in self._refusals if session in (None, each[0])]
        for each in taken:
            self._refusals.remove(each)
        return list(dict.fromkeys(reason for _, reason in taken))[:_MAX_SHOWN_REFUSALS]

    async def connect_to_server(self, port: int, is_candidate: "Callable[[_Relay], bool]") -> trio.SocketStream | None:
        """A connection to the program that listens on this port in one of the networks."""
        for relay in list(filter(is_candidate, self._running)):
            if address := await relay.inside.own_server(port):
                return await relay.inside.connect(address, port)
        return None

    async def _run(self, relay: "_Relay") -> None:
        with contextlib.closing(relay.inside):
            reason, descriptors = await receive_descriptors(relay.supplier)
            if not descriptors:
                if reason:
                    self.failure = _NO_NAMESPACE.format(reason.decode(errors="replace"))
                    log.warning("commands have no network: %s", self.failure)
                return
            async with trio.open_nursery() as connections:
                self._running.append(relay)
                self._update_published()
                try:
                    await relay.serve(descriptors[0], connections)
                finally:
                    self._running.remove(relay)
                self._update_published()
                connections.cancel_scope.relative_deadline = _LAST_BYTES_SECONDS

    def _update_published(self) -> None:
        wanted = {port for relay in self._running for port in relay.network.published}
        for port in self._published.keys() - wanted:
            self._published.pop(port).cancel()
        for port in wanted - self._published.keys():
            self._published[port] = scope = trio.CancelScope()
            self._nursery.start_soon(self._publish, port, scope)

    async def _publish(self, port: int, scope: trio.CancelScope) -> None:
        async def serve(visitor: trio.SocketStream) -> None:
            with contextlib.suppress(OSError):
                async with self.room:
                    if server := await self.connect_to_server(port, lambda relay: port in relay.network.published):
                        async with server:
                            await join(visitor, server)

        with scope:
            try:
                listeners = await trio.open_tcp_listeners(port, host=str(LOOPBACKS[0]))
            except OSError as error:
                log.warning("port %d cannot be published: %s", port, error.strerror)
            else:
                await trio.serve_listeners(serve, listeners)


class _Relay:
    def __init__(self, relays: Relays, holder: str, network: CommandNetwork, supplier: socket.socket) -> None:
        self.holder = holder
        self.network = network
        self.supplier = supplier
        self.inside = IsolatedNetwork(supplier)
        self._relays = relays
        self._paused: set[PausedConnect] = set()

    async def serve(self, connects: int, connections: trio.Nursery) -> None:
        """Returns when the last process inside has gone."""
        waiting = select.poll()
        waiting.register(connects, select.POLLIN)
        try:
            async with trio.open_nursery() as name_servers:
                await self._start_name_servers(name_servers)
                while True:
                    await trio.lowlevel.wait_readable(connects)
                    events = dict(waiting.poll(0)).get(connects, 0)
                    if events & select.POLLIN:  # Without one waiting, receiving would block.
                        with contextlib.suppress(OSError):
                            self._take(PausedConnect(connects), connections)
                    elif events:
                        break
                name_servers.cancel_scope.cancel()
        finally:
            for call in self._paused:
                call.fail(errno.ENETDOWN)
            os.close(connects)

    async def _start_name_servers(self, nursery: trio.Nursery) -> None:
        """A look-up that comes before this is done waits, since it begins with `connect`."""

        async def serve(unbound: socket.socket) -> None:
            with contextlib.suppress(OSError):
                await server.serve(unbound)

        server = NameServer(self._relays.link, self.holder)
        for family in (socket.AF_INET, socket.AF_INET6):
            with contextlib.suppress(OSError):
                nursery.start_soon(serve, await self.inside.new_socket(family, socket.SOCK_DGRAM))

    def _take(self, call: PausedConnect, connections: trio.Nursery) -> None:
        try:
            destination = call.tcp_destination()
        except OSError as error:
            destination = None
            if isinstance(error, PermissionError):
                self._relays.note_refusal(call.thread, "Commands have no network here: kernel.yama.ptrace_scope is 3.")
        if destination:
            self._paused.add(call)
            connections.start_soon(self._serve_call, call, *destination)
        else:
            call.resume()

    async def _serve_call(self, call: PausedConnect, address: Address, port: int) -> None:
        if address.is_unspecified:
            address = LOOPBACKS[address.version == 6]
        try:
            if address.is_loopback and await self.inside.own_server(port, tuple(dict.fromkeys((address, *LOOPBACKS)))):
                call.resume()
            else:
                async with self._relays.room:
                    await self._connect(call, address, port)
        except CallFailed as refusal:
            self._relays.note_refusal(call.thread, str(refusal))
            call.fail(errno.EACCES if refusal.kind == "denied" else errno.ECONNREFUSED)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                reason = f"{address} cannot be reached on port {port} while a server of your own listens on that port"
                self._relays.note_refusal(call.thread, f"{reason} at every address. Bind that to 127.0.0.1.")
            call.fail(error.errno or errno.EIO)
        except trio.BrokenResourceError:
            call.fail(errno.ECONNRESET)
        except Exception:
            log.exception("a connection to port %d failed", port)
            call.fail(errno.EIO)
        finally:
            self._paused.discard(call)

    async def _connect(self, call: PausedConnect, address: Address, port: int) -> None:
        async with contextlib.AsyncExitStack() as streams:
            remote = route = program = None
            if address.is_loopback:
                remote = await self._relays.connect_to_server(port, self._is_sibling)
            if remote:
                streams.push_async_exit(remote)
            else:
                route = await self._relays.link.call(AuthorizeConnection(self.holder, str(address), port))
            async with self.inside.entrance(address, port) as entrance:
                if route:
                    remote = await _resuming_if_slow(call, partial(connect_any, route.addresses, route.port))
                    streams.push_async_exit(remote)
                    await remote.send_all(route.preamble)
                entrance.open()
                is_late = not call.is_paused
                if is_late or call.resume():
                    with trio.move_on_after(_LATE_ARRIVAL_SECONDS if is_late else _ARRIVAL_SECONDS):
                        program = await streams.enter_async_context(await entrance.accept())
            if program and remote:
                await join(program, remote)

    def _is_sibling(self, other: "_Relay") -> bool:
        return other is not self and other.holder == self.holder


async def _resuming_if_slow(
    call: PausedConnect, connect: Callable[[], Awaitable[trio.SocketStream]]
) -> trio.SocketStream:
    async def resume_later() -> None:
        await trio.sleep(_PAUSE_SECONDS)
        call.resume()

    outcome: trio.SocketStream | OSError
    async with trio.open_nursery() as nursery:
        nursery.start_soon(resume_later)
        try:
            outcome = await connect()
        except OSError as error:
            outcome = error
        nursery.cancel_scope.cancel()
    if isinstance(outcome, OSError):
        raise outcome
    return outcome
