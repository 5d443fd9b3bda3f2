"""Which files make up a set-up: the state directory, and what the config keeps outside it."""

from pathlib import Path, PurePosixPath

import msgspec

from supervisor.config.settings import Settings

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
        return list(dict.fromkeys([self.state, *self.config_files, *self.workspaces.values()]))

    def is_left_behind(self, path: str) -> bool:
        if not path.startswith(f"{self.state}/clawherd/"):
            return False
        below_state = PurePosixPath("/", Path(path).relative_to(self.state))
        return any(below_state.match(f"/{pattern}") for pattern in _LEFT_BEHIND)
