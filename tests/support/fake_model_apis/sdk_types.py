"""Checks JSON against the `TypedDict`s with which a vendor's SDK describes its requests."""

import collections.abc
import types
import typing
from functools import cache

import typing_extensions

from tests.support.fake_model_apis.common import require


def check_params(value, expected):
    """Stricter than pydantic, which ignores unknown keys and reads an `Iterable` only when someone iterates it."""
    problem = _problem(value, expected, "request")
    require(problem is None, problem)


@cache
def _fields(typed_dict):
    hints = typing_extensions.get_type_hints(typed_dict, include_extras=True)
    return hints, {name for name, hint in hints.items() if typing.get_origin(hint) is typing.Required}


def _problem(value, expected, path):
    origin, arguments = typing.get_origin(expected), typing.get_args(expected)
    if origin in (typing.Required, typing.Annotated):
        return _problem(value, arguments[0], path)
    if origin in (typing.Union, types.UnionType):
        problems = []
        for member in arguments:
            if not (problem := _problem(value, member, path)):
                return None
            problems.append(problem)
        return max(problems, key=lambda problem: problem.count("."))
    if typing_extensions.is_typeddict(expected) and isinstance(value, dict):
        hints, required = _fields(expected)
        if wrong := (value.keys() - hints.keys()) | (required - value.keys()):
            return f"{path}: unknown or missing {sorted(wrong)}"
        return _first(_problem(value[name], hints[name], f"{path}.{name}") for name in value)
    if origin is dict or typing_extensions.is_typeddict(expected):
        fits = isinstance(value, dict)
    elif origin is typing.Literal:
        fits = value in arguments
    elif origin and isinstance(value, list) and issubclass(origin, collections.abc.Iterable):
        return _first(_problem(member, arguments[0], f"{path}.{at}") for at, member in enumerate(value))
    else:
        fits = expected is object or type(value) is expected or (expected is float and type(value) is int)
    return None if fits else f"{path}: invalid value {str(value)[:60]!r}"


def _first(problems):
    return next(filter(None, problems), None)
