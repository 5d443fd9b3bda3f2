"""Takes the place of neonize's Go library in a gateway's processes, and passes each call to the test's `FakeWhatsApp`.

All of neonize's Python runs as it is. The Go library, which would dial WhatsApp, is never loaded.
"""

import ctypes
import sys
from multiprocessing.connection import Client


class _Function:
    """It takes the `argtypes` and the like that neonize sets."""

    def __init__(self, address, name):
        self.address = address
        self.name = name

    def __call__(self, *args):
        if self.name == "GetVersion":
            return sys.modules["neonize.download"].__GONEONIZE_VERSION__.encode()
        with Client(self.address) as server:
            if self.name == "Neonize":
                return self._listen(server, *args)
            server.send((self.name, args))
            return server.recv()

    def _listen(self, server, store, uuid, _jid, _size, _new, level, on_code, _status, on_event, on_log, wanted, *_):
        server.send(("Neonize", (store.decode(), uuid, set(wanted.raw))))
        while not isinstance(item := server.recv(), bytes):
            code, data = item
            buffer = ctypes.create_string_buffer(data)
            if code == "qr":
                on_code(None, ctypes.addressof(buffer))
            elif code == "debug":
                if level == b"DEBUG":
                    on_log(ctypes.addressof(buffer), len(data))
            else:
                on_event(uuid, ctypes.addressof(buffer), len(data), code)
        return item


class Library:
    def __init__(self, address):
        self._address = address

    def __getattr__(self, name):
        return _Function(self._address, name)


def install(address):
    real = ctypes.CDLL.__new__

    def new(cls, name=None, *_, **__):
        return Library(address) if "neonize-" in str(name) else real(cls)

    ctypes.CDLL.__new__ = new
