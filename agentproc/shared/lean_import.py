"""Imports libraries without what they bring along for features that most of our processes never use.

Call these before anything else imports the library. Together they save each process about 3 MiB.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

_SELDOM_USED = ("ssl", "idna", "ipaddress", "bz2", "lzma", "zlib", "tokenize")


def import_msgspec() -> None:
    """It needs `typing_extensions` only for older Pythons, but takes it, and `inspect`, wherever it is installed."""
    _import_beside("msgspec", {"typing_extensions": None})


def import_trio() -> None:
    """Where Python has a SHA-256 of its own, OpenSSL waits until TLS needs it. In an agent that is never."""
    stand_ins: dict[str, ModuleType | None] = {name: _Deferred(name) for name in _SELDOM_USED}
    if find_spec("_sha2") or find_spec("_sha256"):
        stand_ins["_hashlib"] = None
    _import_beside("trio", stand_ins)


class _Deferred(ModuleType):
    """Imports the real module when it is first used."""

    def __getattr__(self, attribute: str) -> object:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), attribute)


def _import_beside(library: str, stand_ins: dict[str, ModuleType | None]) -> None:
    for name, stand_in in stand_ins.items():
        sys.modules.setdefault(name, stand_in)  # type: ignore[arg-type]
    __import__(library)  # `-X importtime` overlooks `import_module`
    for name, stand_in in stand_ins.items():
        if name in sys.modules and sys.modules[name] is stand_in:
            del sys.modules[name]
