"""Keeps a library from loading what it imports only for features that we never use."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, NoReturn


class _LeftOut(Exception):
    """Stands for any name of a module that is left out: enough for an import, an annotation or a base class."""

    def __init__(self, *_: object, **__: object) -> None:
        self.__call__()

    def __call__(self) -> NoReturn:
        raise NotImplementedError(f"{type(self).__name__} was left out")


class _Hollow(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return type(f"{self.__name__}.{name}", (_LeftOut,), {})


@contextmanager
def leaving_out(*names: str) -> Iterator[None]:
    """Within it, these modules are hollow. Afterwards they can be imported as usual."""
    hollow = {name: _Hollow(name) for name in names if name.partition(".")[0] not in sys.modules}
    sys.modules.update(hollow)
    try:
        yield
    finally:
        for name in hollow:
            del sys.modules[name]
