"""The config's channels, resolved into one frozen value for each account."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from supervisor.base.chat_events import MAX_MEDIA_BYTES
from supervisor.base.errors import UserError
from supervisor.config.accounts.network import Network, network_named
from supervisor.config.paths import Paths
from supervisor.config.routing import ids
from supervisor.config.schema.channels import AccountConfig, DirectConfig, DmPolicy, Ids, Streaming
from supervisor.config.schema.root import Config
from supervisor.config.secrets import UNFETCHED

if TYPE_CHECKING:
    from supervisor.config.settings import Settings

_ACCESS_GROUP = "accessgroup:"


@dataclass(frozen=True)
class AccountSettings:
    network: Network[AccountConfig]
    id: str
    config: AccountConfig  # with what it inherits from its channel
    config_path: str
    root: Config
    twin: str | None = None  # an earlier account with the same credential

    @property
    def channel(self) -> str:
        return self.network.name

    @property
    def name(self) -> str:
        return f"{self.channel}:{self.id}"

    @property
    def enabled(self) -> bool:
        switched_off = self.root.plugins.switches_off(self.channel) or not self.network.is_switched_on(self.root)
        return not switched_off and False not in (self.config.enabled, self.root.channels[self.channel].enabled)

    @property
    def dm_policy(self) -> DmPolicy:
        dm = self.config.dm or DirectConfig()
        return "disabled" if dm.enabled is False else self.config.dm_policy or dm.policy or "pairing"

    @cached_property
    def allow_from(self) -> frozenset[str]:
        return self.people(self.allow_list)

    @property
    def allow_list(self) -> Ids | None:
        dm = self.config.dm or DirectConfig()
        return dm.allow_from if self.config.allow_from is None else self.config.allow_from

    @property
    def streaming(self) -> Streaming:
        written = self.config.streaming
        if isinstance(written, bool):
            return Streaming(mode="partial" if written else "off")
        return Streaming(mode=written) if isinstance(written, str) else written or Streaming()

    @property
    def text_limit(self) -> int:
        return min(self.config.text_chunk_limit or self.network.text_limit, self.network.text_limit)

    @property
    def media_bytes(self) -> int:
        megabytes = self.config.media_max_mb or self.root.agents.defaults.media_max_mb or self.network.media_mb
        return min(int(megabytes * 2**20), MAX_MEDIA_BYTES)

    def folder(self, paths: Paths) -> Path:
        return paths.own / "channels" / self.channel / self.id

    def key_of(self, key: str) -> str:
        """The whole key of a setting such as `groups.*.tools`: the account's own, or the one that it inherits."""
        written = self.root.channels[self.channel].accounts.get(self.config_path.partition(".accounts.")[2])
        is_inherited = written is not None and key.partition(".")[0] not in msgspec.to_builtins(written)
        return f"channels.{self.channel}.{key}" if is_inherited else f"{self.config_path}.{key}"

    def people(self, entries: Ids | None) -> frozenset[str]:
        """A list of senders in one spelling, with the members of its access groups."""
        found: list[str | int] = []
        for entry in entries or ():
            if not (text := str(entry).strip()).lower().startswith(_ACCESS_GROUP):
                found.append(text)
            elif group := self.root.access_groups.get(text[len(_ACCESS_GROUP) :].strip()):
                members = (*group.members.get(self.channel, ()), *group.members.get(ids.ANY, ()))
                found += (member for member in members if member != ids.ANY)
        return frozenset(ids.person_id(self.channel, entry) for entry in found) - {""}

    @cached_property
    def obstacle(self) -> tuple[str, str] | None:
        """The key that keeps it from running, and why."""
        found = (*self.network.obstacles(self.config), *self._restrictions())
        return (self.key_of(found[0][0]), found[0][1]) if found else None

    def _restrictions(self) -> Iterator[tuple[str, str]]:
        if self.twin:
            yield "accounts", f"the accounts {self.twin} and {self.id} have the same credential; give each its own"
        no_budget = "clawherd has only its own limit on messages from bots; remove this key"
        if (self.config.bot_loop_protection or {}).keys() - {"enabled"}:
            yield "botLoopProtection", no_budget
        for key, entry in self.network.all_entries(self.config):
            if (entry.bot_loop_protection or {}).keys() - {"enabled"}:
                yield f"{key}.botLoopProtection", no_budget


# Each turn asks again, and a config can be neither hashed nor weakly referred to.
_latest: tuple[Config, Mapping[str, str], dict[str, AccountSettings]] | None = None


def resolve_accounts(config: Config, environ: Mapping[str, str]) -> Mapping[str, AccountSettings]:
    """Every account, enabled or not, by its name, such as `telegram:default`."""
    global _latest
    if not (_latest and _latest[0] is config and _latest[1] is environ):
        found = (a for name in config.channels.networks for a in _accounts_of(network_named(name), config, environ))
        _latest = config, environ, {account.name: account for account in found}
    return _latest[2]


def find_account(settings: "Settings", channel: str | None, account_id: str | None = None) -> AccountSettings:
    """The named account, or the channel's default one. The channel may be left out when there is only one."""
    accounts = resolve_accounts(settings.config, settings.environ).values()
    channels = sorted({account.channel for account in accounts if account.enabled})
    if not channel and len(channels) > 1:
        raise UserError(f"name a channel: {', '.join(channels)}")
    if not channel and not channels:
        raise UserError("no channel is configured; add one with `clawherd channels add`")
    name = network_named(channel or channels[0]).name
    if not (by_id := {account.id: account for account in accounts if account.channel == name}):
        raise UserError(f"{name} is not configured; add it with `clawherd channels add --channel {name}`")
    if account_id:
        if ids.account_id(account_id) not in by_id:
            raise UserError(f"{name} has no account {account_id[:64]!r}; its accounts are {', '.join(by_id)}")
        return by_id[ids.account_id(account_id)]
    preferred = ids.account_id(settings.config.channels[name].default_account)
    return min(by_id.values(), key=lambda a: (not a.enabled, a.id != preferred, a.id != ids.DEFAULT_ACCOUNT, a.id))


def private_paths(config: Config, paths: Paths) -> Iterator[str]:
    """The files and folders outside the state directory in which accounts keep their secrets."""
    for account in resolve_accounts(config, {}).values():
        named = (getattr(account.config, field) for field in account.network.secret_files.values())
        yield from (str(paths.expand(path)) for path in named if path)
        yield from account.network.folders(account.config, paths)


def _accounts_of(network: Network[Any], config: Config, environ: Mapping[str, str]) -> Iterator[AccountSettings]:
    section, path = config.channels[network.name], f"channels.{network.name}"
    shared = _set_fields(section, network)
    credentials = {name: shared.pop(name) for name in network.credentials if name in shared}
    written = {ids.account_id(name): (f"{path}.accounts.{name}", own) for name, own in section.accounts.items()}
    own_fields = {name: _set_fields(own, network) for name, (_, own) in written.items()}
    heirs = {name for name, fields in own_fields.items() if fields.keys().isdisjoint(network.credentials)}
    if not written or (credentials and not heirs and ids.DEFAULT_ACCOUNT not in written):
        written[ids.DEFAULT_ACCOUNT], own_fields[ids.DEFAULT_ACCOUNT] = (path, None), credentials
    holders: dict[object, str] = {}
    for name, (own_path, _) in written.items():
        fields = shared | (credentials if name in heirs else {}) | own_fields[name]
        if name == ids.DEFAULT_ACCOUNT:
            filled = fields.keys() | {field for field, file in network.secret_files.items() if file in fields}
            fields |= {
                f: environ[v].strip() for f, v in network.variables.items() if environ.get(v) and f not in filled
            }
        merged = network.config(**_outranking_dm(fields, own_fields[name]))
        credential = tuple(fields.get(field) for field in network.credentials)
        counts = any(credential) and UNFETCHED not in credential and merged.enabled is not False
        holder = holders.setdefault(credential, name) if counts else name
        yield AccountSettings(network, name, merged, own_path, config, None if holder == name else holder)


def _outranking_dm(fields: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """An account's own `dm.policy` stands above the `dmPolicy` that it inherits, and likewise `dm.allowFrom`."""
    dm = own.get("dm") or DirectConfig()
    older = {"dm_policy": dm.policy, "allow_from": dm.allow_from}
    return fields | {name: value for name, value in older.items() if value is not None and name not in own}


def _set_fields(section: AccountConfig, network: Network[Any]) -> dict[str, Any]:
    fields = msgspec.structs.asdict(section)
    return {name: fields[name] for name in network.config.__struct_fields__ if fields[name] is not None}
