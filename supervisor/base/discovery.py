"""Packages whose modules are found by file name, such as the commands of `clawherd`. Listing one imports nothing."""

import os
from functools import cache
from importlib import import_module
from types import ModuleType


@cache
def members(package: str) -> tuple[str, ...]:
    """The package's modules and sub-packages, but for those that start with an underscore."""
    (folder,) = import_module(package).__path__
    names = (name.removesuffix(".py") for name in os.listdir(folder) if name.endswith(".py") or "." not in name)
    return tuple(sorted(name for name in names if not name.startswith("_")))


def load_member(package: str, name: str) -> ModuleType:
    return import_module(f"{package}.{name}")


def summary(module: ModuleType) -> str:
    return (module.__doc__ or "").partition("\n")[0]
