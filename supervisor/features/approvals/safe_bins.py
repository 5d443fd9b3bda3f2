"""Filters that need no allow list entry, as long as their arguments keep them to standard input."""

import re
from collections.abc import Sequence

import msgspec

from supervisor.config.schema.tools import ExecConfig, SafeBinProfile

DEFAULT_BINS = ("cut", "uniq", "head", "tail", "tr", "wc")
TRUSTED_FOLDERS = ("/bin", "/usr/bin")

_PATH_LIKE = re.compile(r"^(/|\.\.?/|~)")
# jq can print the environment and load files from within its program.
_JQ_BEYOND_INPUT = re.compile(r"(?<![.\w])(env|import|include|input_filename|modulemeta)\b|\$\s*(ENV|__)")


class _Shape(msgspec.Struct, frozen=True):
    """An option that is not listed is refused."""

    switches: str = ""
    valued: str = ""
    fewest: int = 0  # operands
    most: int = 0


_ENDS = _Shape("-q -v -z --quiet --verbose --zero-terminated", "-n -c --lines --bytes")
_SHAPES = {
    "cut": _Shape(
        "-s -n -z --complement --only-delimited --zero-terminated",
        "-b -c -f -d --bytes --characters --fields --delimiter --output-delimiter",
    ),
    "uniq": _Shape(
        "-c -d -D -i -u -z --count --repeated --ignore-case --unique",
        "-f -s -w --skip-fields --skip-chars --check-chars",
    ),
    "head": _ENDS,
    "tail": _ENDS,
    "tr": _Shape("-c -C -d -s -t --complement --delete --squeeze-repeats --truncate-set1", fewest=1, most=2),
    "wc": _Shape("-c -m -l -w -L --bytes --chars --lines --words --max-line-length"),
    "grep": _Shape(
        "-E -F -G -P -i -v -w -x -c -o -n -q -s --ignore-case --invert-match --count --only-matching --line-number",
        "-e -m -A -B -C --regexp --max-count --after-context --before-context --context",
    ),
    "sort": _Shape("-b -f -g -h -n -r -s -u -V --numeric-sort --reverse --unique", "-k -t --key --field-separator"),
    "jq": _Shape("-r -c -e -j -n -s -S -R --raw-output --compact-output --slurp --sort-keys", "--indent", most=1),
}


def is_safe_use(config: ExecConfig, name: str, arguments: Sequence[str]) -> bool:
    if name not in (DEFAULT_BINS if config.safe_bins is None else config.safe_bins):
        return False
    profile = (config.safe_bin_profiles or {}).get(name)
    shape = _SHAPES.get(name) if profile is None else _configured(profile)
    if shape is None or (name == "jq" and any(map(_JQ_BEYOND_INPUT.search, arguments))):
        return False
    if shape is _ENDS and arguments and re.fullmatch(r"-\d+", arguments[0]):
        arguments = arguments[1:]
    operands = _operands(shape, arguments)
    if operands is None or not shape.fewest <= len(operands) <= shape.most:
        return False
    return name == "tr" or not any(map(_PATH_LIKE.search, operands))


def _configured(profile: SafeBinProfile) -> _Shape:
    valued = " ".join(set(profile.allowed_value_flags) - set(profile.denied_flags))
    fewest = profile.min_positional or 0
    return _Shape("", valued, fewest, fewest if profile.max_positional is None else profile.max_positional)


def _operands(shape: _Shape, arguments: Sequence[str]) -> list[str] | None:
    """What is left after the options, or None if one of those is unknown or lacks its value."""
    switches, valued = shape.switches.split(), shape.valued.split()
    operands: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            operands += rest
        elif argument == "-" or not argument.startswith("-"):
            operands.append(argument)
        elif option := _after_switches(argument, switches):
            flag, has_value = option
            if flag not in valued or not (has_value or next(rest, None) is not None):
                return None
    return operands


def _after_switches(argument: str, switches: list[str]) -> tuple[str, bool] | None:
    """The first option in an argument such as `-rk2` that is not a switch, and whether its value is attached."""
    if argument.startswith("--"):
        return None if argument in switches else (argument.partition("=")[0], "=" in argument)
    for position, inbound in enumerate(argument[1:], 2):
        if f"-{inbound}" not in switches:
            return f"-{inbound}", position < len(argument)
    return None
