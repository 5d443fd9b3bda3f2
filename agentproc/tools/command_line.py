"""What to start for a command. Like make, we leave the shell out where it would only split the words."""

import os
import re
import shutil
from collections.abc import Mapping
from functools import cache

_PLAIN_WORDS = re.compile(r"[\w./+-]+(?: [\w./+,:=@%-]+)*", re.ASCII)
# Bash runs these itself, even where a program has the same name.
_BUILT_IN = frozenset(
    ". alias bg bind break builtin caller case cd command compgen complete compopt continue coproc declare "  # noqa: SIM905
    "dirs disown do done echo elif else enable esac eval exec exit export false fc fg fi for function getopts hash "
    "help history if in jobs kill let local logout mapfile popd printf pushd pwd read readarray readonly return select "
    "set shift shopt source suspend test then time times trap true type typeset ulimit umask unalias unset until wait "
    "while".split()
)


@cache
def _shell() -> str:
    return "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"


def through_shell(command: str) -> list[str]:
    return [_shell(), "-c", command]


def without_shell(command: str, env: Mapping[str, str]) -> list[str] | None:
    """The arguments that the shell would start, if that is all that it would do. Its start takes as long as `cat`."""
    if not _PLAIN_WORDS.fullmatch(command) or any(name.startswith("BASH") for name in env):
        return None
    words = command.split(" ")
    return None if words[0] in _BUILT_IN or words[0][0] in "+-" else words


def program_for(name: str, path: str) -> str | None:
    """The file that the shell would find. `Popen`'s own search would pass over a script that has no `#!`."""
    if "/" in name:
        return name
    return shutil.which(name, path=path) if all(map(os.path.isabs, path.split(os.pathsep))) else None
