"""Run inside a gateway by the harness's launcher: makes the features' hooks raise while a file names them."""

import functools
import inspect
from fnmatch import fnmatch
from pathlib import Path

from supervisor.cli import features
from supervisor.gateway.feature import Feature

FEATURES = [each for each in vars(features).values() if isinstance(each, type) and Feature in each.__mro__[1:]]
HOOKS = ["__init__", *(name for name, _ in inspect.getmembers(Feature, inspect.isfunction) if name[0] != "_")]


class InjectedFault(Exception):
    pass


def install(file):
    for feature in FEATURES:
        for name in HOOKS:
            setattr(feature, name, _breakable(getattr(feature, name), f"{feature.__name__}.{name}", Path(file)))


def _breakable(hook, name, file):
    @functools.wraps(hook)
    def call(*args):
        try:
            patterns = file.read_text().split()
        except OSError:
            patterns = []
        if any(fnmatch(name, pattern) for pattern in patterns):
            raise InjectedFault(name)
        return hook(*args)

    return call
