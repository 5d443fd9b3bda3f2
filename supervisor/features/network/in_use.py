"""The private addresses that an agent's skills, notes and recent commands mention, and that are closed to it."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from agentproc.shared.disk import open_regular
from supervisor.config.features.skill_roots import skill_roots
from supervisor.config.network.addresses import is_public
from supervisor.config.network.attempts import NetworkRules
from supervisor.config.network.hosts import hosts_of_urls, is_local_name, parse_rule
from supervisor.config.network.rules import owners_rules
from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.approvals.grant_store import read_grants
from supervisor.features.network.log import read_log

_RECENT_SECONDS = 30 * 86400
_MAX_FILES = 300  # of each kind, the newest
_TAIL_BYTES = 1 << 20
_MAX_FOUND = 30
_SKILL_FILES = ("*/SKILL.md", "*/*.sh", "*/*.py", "*/scripts/*")
# As in `ssh pi@192.168.1.5` or `nas.local:445`. Not a range, nor part of a URL, or of a name such as `.env.local`.
_BARE = re.compile(
    r"(?<![\w./-])(?:(?:\d{1,3}\.){3}\d{1,3}|[a-z][\w-]*\.(?:local|lan|home\.arpa)|localhost)"
    r"(?::\d{1,5})?(?![\w-]|\.\w|:\d|/\d{1,2}\b)"
)


class AddressInUse(msgspec.Struct, frozen=True, rename="camel"):
    agent_id: str
    address: str  # an entry for `network.allow`
    seen_in: str


class _Block(msgspec.Struct):
    arguments: dict[str, object] = {}  # of a tool call


class _Message(msgspec.Struct):
    content: list[_Block]


class _Entry(msgspec.Struct):
    message: _Message


def addresses_in_use(settings: Settings) -> list[AddressInUse]:
    """Blocks. It leaves out what has since been asked for and refused, which may have been a stranger's idea."""
    refused = [each for each in read_log(settings.paths) if each.outcome == "refused"]
    found = []
    for agent in settings.agents.values():
        rules = owners_rules(settings, agent)
        if rules.mode in ("open", "none") or agent.own.confine is False:
            continue
        rules = rules.adding([grant.target for grant in read_grants(settings.paths) if grant.agent_id == agent.id])
        tried = {
            (host, each.port) for each in refused if each.agent_id == agent.id for host in (each.host, each.address)
        }
        seen: dict[str, str] = {}
        for place, text in _texts(settings, agent):
            for entry in (*hosts_of_urls([text]), *_BARE.findall(text)):
                seen.setdefault(entry, place)
        closed = [entry for entry in seen if _is_closed(entry, rules, tried)]
        # A mention without a port would open more than the ones with a port need.
        closed = [entry for entry in closed if not any(other.startswith(f"{entry}:") for other in seen)]
        found += [AddressInUse(agent.id, entry, seen[entry]) for entry in closed[:_MAX_FOUND]]
    return found


def _is_closed(entry: str, rules: NetworkRules, tried: set[tuple[str | None, int]]) -> bool:
    try:
        rule = parse_rule(entry)
    except ValueError:
        return False
    address = rule.networks[0].network_address if rule.networks else None
    if address:
        is_host = not (address.is_link_local or address.is_unspecified or address.is_reserved or address.is_multicast)
        is_private = is_host and not is_public(address) and bool(rule.port or not address.is_loopback)
    else:
        is_private = is_local_name(rule.name or "") or "." not in (rule.name or "")
    names = list(filter(None, [rule.name]))
    is_open = any(parse_rule(each).covers(address, rule.port or 0, names) for each in rules.opened)
    return is_private and not is_open and (rule.name or str(address), rule.port) not in tried


def _texts(settings: Settings, agent: AgentSettings) -> Iterator[tuple[str, str]]:
    for name, entry in settings.config.skills.entries.items():
        yield f"skills.entries.{name}.env", " ".join(hosts for hosts in entry.env.values() if "://" in hosts)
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
                used = (str(block.arguments.get(name, "")) for block in blocks for name in ("command", "url"))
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
