"""The private addresses that an agent's skills, notes and recent commands mention, and that are closed to it."""

import re

import msgspec

from supervisor.config.grants import read_grants
from supervisor.config.network.addresses import is_public
from supervisor.config.network.attempts import NetworkRules
from supervisor.config.network.hosts import hosts_of_urls, is_local_name, parse_rule
from supervisor.config.network.rules import owners_rules
from supervisor.config.settings import Settings
from supervisor.features.approvals.mentions import mentions
from supervisor.features.network.log import read_log

_MAX_FOUND = 30
# As in `ssh pi@192.168.1.5` or `nas.local:445`. Not a range, nor part of a URL, or of a name such as `.env.local`.
_BARE = re.compile(
    r"(?<![\w./-])(?:(?:\d{1,3}\.){3}\d{1,3}|[a-z][\w-]*\.(?:local|lan|home\.arpa)|localhost)"
    r"(?::\d{1,5})?(?![\w-]|\.\w|:\d|/\d{1,2}\b)"
)


class AddressInUse(msgspec.Struct, frozen=True, rename="camel"):
    agent_id: str
    address: str  # an entry for `network.allow`
    seen_in: str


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
        for place, text in mentions(settings, agent):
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
