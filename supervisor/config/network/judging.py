"""Whether a run's rules allow a look-up or a connection."""

from collections.abc import Collection

from supervisor.config.network.addresses import Address, is_public, own_networks
from supervisor.config.network.attempts import Attempt, NetworkRules
from supervisor.config.network.hosts import parse_rule


def judge(rules: NetworkRules, address: Address, port: int, names: list[str]) -> Attempt:
    """The first of `names` is the one to show."""
    is_allowed = _allows(rules, address, port, names)
    is_private = not (is_allowed or is_public(address, own_networks()))
    return Attempt(names[0] if names else None, str(address), port, is_allowed, is_private)


def may_look_up(rules: NetworkRules, name: str) -> bool:
    """A look-up carries the name to whoever runs its domain, so it is as closed as a connection."""
    if rules.mode != "allowlist":
        return rules.mode != "none"
    return any(parse_rule(entry).names(name) for entry in (*rules.opened, *rules.listed))


def _allows(rules: NetworkRules, address: Address, port: int, names: Collection[str]) -> bool:
    """`names` are those that were found to have this address."""
    if rules.mode in ("open", "none"):
        return rules.mode == "open"
    entries = rules.opened
    if is_public(address, own_networks()):
        if rules.mode == "public":
            return True
        entries += rules.listed
    return any(parse_rule(entry).covers(address, port, names) for entry in entries)
