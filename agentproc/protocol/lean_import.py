"""Imports libraries without what they bring along for features that most of our processes never use.

Call these before anything else imports the library. Together they save each process about 2 MiB.
"""

import sys
from importlib import import_module
from types import ModuleType


def import_msgspec() -> None:
    """It needs `typing_extensions` only for older Pythons, but takes it, and `inspect`, wherever it is installed."""
    _import_beside("msgspec", {"typing_extensions": None})


def import_trio() -> None:
    _import_beside("trio", {name: _Deferred(name) for name in ("ssl", "idna")})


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
