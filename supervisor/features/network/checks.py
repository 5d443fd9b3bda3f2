"""Checks the entries of every `network.allow`, and each key's `hosts`."""

import re
from collections.abc import Iterator

from supervisor.config.problems import Problem, warning
from supervisor.config.schema.network import NetworkConfig, OpenedAddresses
from supervisor.config.settings import Settings


def check(settings: Settings) -> Iterator[Problem]:
    for key, network in _sections(settings):
        yield from _entries(f"{key}.allow", network.allow or ())
        if isinstance(network, NetworkConfig) and network.mode == "none" and network.allow:
            yield warning(f"{key}.allow", 'opens nothing while mode is "none"; "allowlist" allows only these')
    for variable, config in settings.config.clawherd.secrets.items():
        key = f"clawherd.secrets.{variable}"
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", variable):
            yield Problem(key, "is not the name of an environment variable")
        yield from _entries(f"{key}.hosts", config.hosts, takes_ranges=False)
    for agent in settings.agents.values():
        if agent.own.confine is False and agent.own.network and agent.own.network.mode not in (None, "open"):
            message = "does not hold the owners' commands, since `confine` is false"
            yield warning(f"clawherd.agents.{agent.id}.network.mode", message)


def _sections(settings: Settings) -> Iterator[tuple[str, OpenedAddresses]]:
    own = settings.config.clawherd
    if own.defaults.network:
        yield "clawherd.defaults.network", own.defaults.network
    for kind in ("agents", "people", "groups", "mcp"):
        for name, entry in getattr(own, kind).items():
            if entry.network:
                yield f"clawherd.{kind}.{name}.network", entry.network


def _entries(key: str, entries: tuple[str, ...], *, takes_ranges: bool = True) -> Iterator[Problem]:
    from supervisor.config.network.hosts import parse_rule

    for position, entry in enumerate(entries):
        try:
            rule = parse_rule(entry)
        except ValueError as error:
            yield Problem(f"{key}.{position}", f"{entry[:100]!r} is not a host: {error}")
            continue
        if not takes_ranges and any(network.num_addresses > 1 for network in rule.networks):
            yield Problem(f"{key}.{position}", "a key is for named hosts, and not for a range of addresses")
