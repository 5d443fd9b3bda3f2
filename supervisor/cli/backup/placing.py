"""Puts a set-up's files in a new place, and updates the paths in its config."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from supervisor.base.errors import UserError
from supervisor.base.syncing import sync_disks_of
from supervisor.cli.backup.inventory import Inventory, agents_in
from supervisor.cli.backup.reading import BackupItem
from supervisor.cli.backup.set_aside import aside_folder, set_aside, whole_state
from supervisor.config.editing.editor import ConfigDraft, editing
from supervisor.config.paths import Paths
from supervisor.config.settings import AgentSettings

_UNFINISHED = ".clawherd-unfinished"


class Relocation:
    """Chooses where each root of an inventory goes, writes its files there, and updates the config to match.

    `/home/old/notes` goes to `~/notes`. If that holds anything, it goes to a folder in `<state>/moved/`.
    """

    def __init__(self, inventory: Inventory, to: Paths, settled: Mapping[str, str] = {}) -> None:
        """`settled` has the places that an earlier move chose."""
        self.inventory = inventory
        self.to = to
        self.places = {root: Path(place) for root, place in settled.items()}
        self.places |= {inventory.state: to.state} | _config_places(inventory, to)
        for root in sorted(set(inventory.roots) - self.places.keys() - set(inventory.writable)):
            self.places[root] = self.destination(root) or self._free_place(root)
        # Other programs may use a writable folder, so the config goes on naming one that is still there.
        self.copied_apart: set[str] = set()
        for root in inventory.writable:
            usual = self._usual_place(root)
            self.places[root] = usual if _is_free(usual) else self._spare_place(root)
            if self.places[root] != usual and os.path.exists(usual):
                self.copied_apart.add(root)

    def destination(self, path: str) -> Path | None:
        """None for a path that does not move."""
        for root in (path, *map(str, Path(path).parents)):
            if root in self.places:
                return self.places[root] / Path(path).relative_to(root)
        return None

    def write(self, items: Iterable[BackupItem]) -> None:
        """Each replaces what is there, whole. Links are made last, so that nothing is written through one."""
        links, folders = [], []
        for item in items:
            if ".." in Path(item.path).parts or not (place := self.destination(item.path)):
                raise UserError(f"{item.path[:200]!r} is not among the files to be moved")
            place.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if item.target is not None:
                links.append((place, self.destination(item.target) or item.target))
            elif item.content is None:
                place.mkdir(mode=0o700, exist_ok=True)
                folders.append((place, item))
            else:
                unfinished = place.with_name(_UNFINISHED)
                unfinished.unlink(missing_ok=True)
                with open(os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                    shutil.copyfileobj(item.content, file)
                unfinished.replace(place)
                _stamp(place, item)
        for place, target in links:
            place.unlink(missing_ok=True)
            place.symlink_to(target)
        for place, item in reversed(folders):
            if place != self.to.state:  # which stays private
                _stamp(place, item)
        sync_disks_of(self.places.values())

    def update_config(self) -> list[str]:
        """Point the moved config at the moved files, and return the keys that changed."""
        with editing(self.to) as draft:
            changed = [
                ".".join(key) for key, value in texts_in(draft.written()) if self._update_path(draft, key, value)
            ]
            agents = agents_in(draft.written(), self.to)
            for name, old in self.inventory.workspaces.items():
                # An agent with no `workspace` key may have found its folder through the home or a variable.
                agent, new = agents.get(name), self.destination(old)
                if agent and agent.spec.workspace.path != str(new):
                    draft.change(key := workspace_key(agent), str(new))
                    changed.append(".".join(key))
            draft.save()
        return changed

    def _update_path(self, draft: ConfigDraft, key: tuple[str, ...], value: str) -> bool:
        if not value.startswith(("/", "~/")):
            return False
        written, colon, rest = value.partition(":")  # as in a sandbox's bind
        before = Paths(Path(self.inventory.home), Path(), Path()).expand(written)
        new = self.destination(str(before))
        for root in self.copied_apart:
            if new and new.is_relative_to(self.places[root]):
                new = self._usual_place(str(before))
        if new is None or new == self.to.expand(written):
            return False
        draft.change(key, f"{new}{colon}{rest}")
        return True

    def _usual_place(self, root: str) -> Path:
        place = Path(root)
        is_in_home = place.is_relative_to(self.inventory.home)
        return self.to.home / place.relative_to(self.inventory.home) if is_in_home else place

    def _free_place(self, root: str) -> Path:
        place = self._usual_place(root)
        if _is_free(place) and not any(taken.is_relative_to(place) for taken in self.places.values()):
            return place
        return self._spare_place(root)

    def _spare_place(self, root: str) -> Path:
        return self.to.state / "moved" / f"{len(self.places) - 1}-{Path(root).name}"


def texts_in(value: object, key: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """Every string in a config, with its key."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict | list):
        for name, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in(child, (*key, str(name)))


def make_room(inventory: Inventory, paths: Paths) -> Path | None:
    """Move aside the present state, and all that the new config would replace, and return where.

    Hold the state's lock around this and what follows.
    """
    files = set(filter(os.path.lexists, _config_places(inventory, paths).values()))
    elsewhere = (file for file in files if not file.is_relative_to(paths.state))
    return set_aside(paths, [*whole_state(paths), *elsewhere], aside_folder(paths, "state"))


def _config_places(inventory: Inventory, to: Paths) -> dict[str, Path]:
    """The config, and the includes that lie in its folder and so have to stay beside it."""
    config, *includes = map(Path, inventory.config_files)
    beside = (include for include in includes if include.is_relative_to(config.parent))
    return {str(config): to.config} | {str(file): to.config.parent / file.relative_to(config.parent) for file in beside}


def _is_free(place: Path) -> bool:
    if os.path.lexists(place):
        return place.is_dir() and os.access(place, os.R_OK | os.W_OK) and not any(place.iterdir())
    return os.access(next(parent for parent in place.parents if os.path.exists(parent)), os.W_OK)


def workspace_key(agent: AgentSettings) -> tuple[str, ...]:
    return (*agent.config_path.split(".", 2), "workspace")


def _stamp(place: Path, item: BackupItem) -> None:
    with suppress(PermissionError):  # The folder was there, and is somebody else's.
        place.chmod(stat.S_IMODE(item.mode) & 0o777 | (0o400 if item.content else 0o700))
        os.utime(place, (item.modified, item.modified))
