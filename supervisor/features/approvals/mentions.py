"""The texts that show what an agent uses: its skills, its notes and its recent tool calls."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from agentproc.shared.disk import open_regular
from supervisor.config.features.skill_roots import skill_roots
from supervisor.config.settings import AgentSettings, Settings

_RECENT_SECONDS = 30 * 86400
_MAX_FILES = 300  # of each kind, the newest
_TAIL_BYTES = 1 << 20
_ARGUMENTS = ("command", "url", "path", "file_path", "workdir")
_SKILL_FILES = ("*/SKILL.md", "*/*.sh", "*/*.py", "*/scripts/*")


class _Block(msgspec.Struct):
    arguments: dict[str, object] = {}  # of a tool call


class _Message(msgspec.Struct):
    content: list[_Block]


class _Entry(msgspec.Struct):
    message: _Message


def mentions(settings: Settings, agent: AgentSettings) -> Iterator[tuple[str, str]]:
    """Each place, with its text. Blocks."""
    for name, entry in settings.config.skills.entries.items():
        yield (
            f"skills.entries.{name}.env",
            " ".join(hosts for hosts in entry.env.values() if "://" in hosts or hosts.startswith(("/", "~/"))),
        )
    workspace = Path(agent.spec.workspace.path)
    roots = [Path(root.path) for root in skill_roots(settings, agent) if root.source != "bundled"]
    for file in _newest([file for root in roots for pattern in _SKILL_FILES for file in root.glob(pattern)]):
        yield str(file), _tail(file)
    for file in _newest([*workspace.glob("*.md"), *workspace.glob("memory/*.md")]):
        yield str(file), _tail(file)
    for file in _newest(list(settings.paths.sessions(agent.id).glob("*.jsonl")), since=time.time() - _RECENT_SECONDS):
        for line in _tail(file).split("\n"):
            with suppress(ValueError):  # Only what the agent did counts, and not what it read.
                blocks = msgspec.json.decode(line, type=_Entry).message.content if '"toolCall"' in line else ()
                used = (str(block.arguments.get(name, "")) for block in blocks for name in _ARGUMENTS)
                yield "a recent conversation", " ".join(used)


def _newest(files: list[Path], since: float = 0) -> list[Path]:
    changed = {}
    for file in files:
        with suppress(OSError):
            changed[file] = file.lstat().st_mtime
    return sorted((file for file in changed if changed[file] >= since), key=changed.__getitem__)[-_MAX_FILES:]


def _tail(file: Path) -> str:
    """An agent may have made the file, so a link or a pipe is not read."""
    try:
        with open(open_regular(file, os.O_RDONLY | os.O_NOFOLLOW), "rb") as opened:
            opened.seek(max(0, os.fstat(opened.fileno()).st_size - _TAIL_BYTES))
            return opened.read(_TAIL_BYTES).decode(errors="replace")
    except OSError:
        return ""
