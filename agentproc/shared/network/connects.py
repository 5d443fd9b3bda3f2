"""Pausing each `connect` call with seccomp, to learn where it is going.

Nothing here is a barrier: a program that misleads it, or avoids the call, reaches only its own empty network.
"""

import contextlib
import ctypes
import errno
import fcntl
import os
import socket
import struct
from functools import cache
from ipaddress import IPv4Address, IPv6Address

from agentproc.shared.kernel import call_libc

_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET = 0, 4
_NOTIFY, _ALLOW = 0x7FC00000, 0x7FFF0000
_SET_MODE_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 8, 32
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_NOTIFICATION = struct.Struct("=QI20xQQ32x")  # its id, the thread, and the first two arguments
_RESPONSE = struct.Struct("=QqiI")
_ADDRESS_BYTES = {socket.AF_INET: slice(4, 8), socket.AF_INET6: slice(8, 24)}
_Span = ctypes.c_size_t * 2


@cache
def _native_numbers() -> tuple[int, int, int]:
    """The architecture, `connect` and `seccomp`. pyseccomp runs `ldconfig` first, which would delay every runner."""
    library = ctypes.CDLL("libseccomp.so.2")
    number = library.seccomp_syscall_resolve_name
    return library.seccomp_arch_native() & 0xFFFFFFFF, number(b"connect"), number(b"seccomp")


def trap_connects() -> int:
    """From now on each `connect` here waits for an answer on the descriptor that is returned. Raises `OSError`."""
    architecture, connect, seccomp = _native_numbers()
    steps = (
        (_LOAD, 0, 0, _ARCHITECTURE_OFFSET),
        (_JUMP_IF_EQUAL, 0, 3, architecture),
        (_LOAD, 0, 0, _NUMBER_OFFSET),
        (_JUMP_IF_EQUAL, 0, 1, connect),
        (_RETURN, 0, 0, _NOTIFY),
        (_RETURN, 0, 0, _ALLOW),
    )
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    try:
        return call_libc("syscall", seccomp, _SET_MODE_FILTER, _NEW_LISTENER | _WAIT_KILLABLE, program)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
    return call_libc("syscall", seccomp, _SET_MODE_FILTER, _NEW_LISTENER, program)  # before Linux 5.19


class PausedConnect:
    """One call, which waits until `resume` or `fail`. Only the first of those counts."""

    def __init__(self, listener: int) -> None:
        """`listener` must have one waiting. Raises `OSError` if its thread has been killed since."""
        notification = bytearray(_NOTIFICATION.size)
        fcntl.ioctl(listener, _RECEIVE, notification)
        self._id, self.thread, descriptor, self._pointer = _NOTIFICATION.unpack(notification)
        self._descriptor = descriptor & 0xFFFFFFFF
        self._listener = listener
        self.is_paused = True

    def tcp_destination(self) -> tuple[IPv4Address | IPv6Address, int] | None:
        """None for any other kind of socket. Raises `OSError` if the thread's memory cannot be read."""
        buffer = ctypes.create_string_buffer(24)
        local, remote = _Span(ctypes.addressof(buffer), len(buffer)), _Span(self._pointer, len(buffer))
        call_libc("process_vm_readv", self.thread, local, 1, remote, 1, 0)
        (family,), (port,) = struct.unpack_from("H", buffer), struct.unpack_from("!H", buffer, 2)
        if family not in _ADDRESS_BYTES or not port or not self._is_tcp():
            return None
        packed = buffer.raw[_ADDRESS_BYTES[family]]
        if family == socket.AF_INET:
            return IPv4Address(packed), port
        address = IPv6Address(packed)
        return address.ipv4_mapped or address, port

    def resume(self) -> bool:
        """False if the thread no longer waits."""
        return self._answer(0, _CONTINUE)

    def fail(self, number: int) -> None:
        self._answer(-number, 0)

    def _is_tcp(self) -> bool:
        """A process that closes its descriptors to inspection is taken to use TCP."""
        try:
            return b"TCP" in os.getxattr(f"/proc/{self.thread}/fd/{self._descriptor}", "system.sockprotoname")
        except OSError as error:
            return isinstance(error, PermissionError)

    def _answer(self, error: int, flags: int) -> bool:
        if self.is_paused:
            self.is_paused = False
            with contextlib.suppress(OSError):
                fcntl.ioctl(self._listener, _SEND, _RESPONSE.pack(self._id, 0, error, flags))
                return True
        return False
