"""A confined agent has a `HOME` of its own, but its owner's notes and skills say `~/.openclaw/workspace`."""

import os
import re
from contextlib import suppress
from pathlib import Path

from agentproc.protocol.confinement import ConfinementPlan

_GIT_IDENTITY = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*\[user\].*(?:\n(?![ \t]*\[).*)*", re.I | re.M)
_NAME_OR_ADDRESS = re.compile(rb"^[ \t]*(?:name|email)[ \t]*=.*", re.I | re.M)


def link_home(plan: ConfinementPlan) -> None:
    """Make `~/...` lead to the paths that the agent is given. Call it once confined: the agent can write there."""
    home = Path(plan.home)
    for name in sorted(plan.home_links):
        link, target = home / name, Path(plan.homes[0], name)
        # Behind an earlier link lies the real folder, which must be left as it is.
        if not os.path.exists(target) or any((home / above).is_symlink() for above in Path(name).parents[:-1]):
            continue
        with suppress(OSError):  # What the agent has put there itself stays.
            if link.is_symlink():
                link.unlink()
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)
    for owners in plan.homes[:1]:
        _copy_git_identity(Path(owners), home)


def _copy_git_identity(owners: Path, home: Path) -> None:
    """Without one git does not commit. The owner's other settings, such as signing, may need what is hidden."""
    lines: list[bytes] = []
    for name in (".config/git/config", ".gitconfig"):
        with suppress(OSError):
            lines += _NAME_OR_ADDRESS.findall(b"\n".join(_GIT_IDENTITY.findall((owners / name).read_bytes())))
    if lines:
        with suppress(OSError), open(home / ".gitconfig", "xb") as own:
            own.write(b"\n".join((b"[user]", *lines, b"")))
