"""Which files make up a set-up: the state directory, and what the config keeps outside it."""

from fnmatch import fnmatchcase
from typing import Any

import msgspec

from supervisor.config.environment import gather_environment, inline_variables
from supervisor.config.loading.loader import settings_from
from supervisor.config.paths import Paths
from supervisor.config.settings import AgentSettings, Settings

_PLACING_KEYS = ("id", "default", "workspace")

# Below the state directory: what is made again when it is missing, and what belongs to one machine.
_LEFT_BEHIND = (
    "clawherd/accepted-config.json",
    "clawherd/backups",
    "clawherd/gateway.lock",
    "clawherd/helpers/*/tmp",
    "clawherd/logs",
    "clawherd/models",
    "clawherd/private/*/index",
    "clawherd/private/*/tmp",
    "clawherd/private/*/home/.cache",
    "clawherd/sign-ins.json",
)


class Inventory(msgspec.Struct, frozen=True, rename="camel"):
    """Absolute paths, as they were where it was taken."""

    home: str
    state: str
    config_files: tuple[str, ...]  # the config, then its includes
    workspaces: dict[str, str]  # by agent
    others: tuple[str, ...] = ()  # further files and folders
    unwanted: tuple[str, ...] = ()  # further patterns to leave behind, below the state directory

    @classmethod
    def of(cls, settings: Settings) -> "Inventory":
        paths = settings.paths
        workspaces = {name: agent.spec.workspace.path for name, agent in settings.agents.items()}
        return cls(str(paths.home), str(paths.state), tuple(settings.sources), workspaces)

    @property
    def roots(self) -> list[str]:
        """The files and folders to copy. Each is copied without the others that lie in it.

        One that lies in another is listed all the same, since it may be a link to somewhere else.
        """
        return list(dict.fromkeys([self.state, *self.config_files, *self.workspaces.values(), *self.others]))

    def is_left_behind(self, path: str) -> bool:
        if not path.startswith(f"{self.state}/"):
            return False
        below_state = path.removeprefix(f"{self.state}/")
        return any(
            pattern.count("/") == below_state.count("/") and fnmatchcase(below_state, pattern)
            for pattern in (*_LEFT_BEHIND, *self.unwanted)
        )


def agents_in(config: dict[str, Any], paths: Paths) -> dict[str, AgentSettings]:
    """Good for their workspaces and key paths alone, which are found even if the rest of the config has faults."""

    def placed(entry: Any) -> Any:
        return {key: entry[key] for key in _PLACING_KEYS if key in entry} if isinstance(entry, dict) else entry

    written = config.get("agents")
    written = written if isinstance(written, dict) else {}
    agents = {"defaults": placed(written.get("defaults", {}))}
    if isinstance(listed := written.get("list"), list):
        agents["list"] = list(map(placed, listed))
    if isinstance(named := written.get("entries"), dict):
        agents["entries"] = {name: placed(entry) for name, entry in named.items()}
    bound = [each for each in config.get("bindings") or () if isinstance(each, dict) and not (listed or named)]
    bindings = [{"agentId": each.get("agentId"), "match": {"channel": "telegram"}} for each in bound]
    environ = inline_variables(config.get("env")) | gather_environment(paths, {"HOME": str(paths.home)})
    return settings_from({"agents": agents, "bindings": bindings}, paths, environ).agents
