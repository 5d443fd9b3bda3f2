"""A plan laid over the file system as it is now: real paths, each with one kind of access, for either enforcer."""

import contextlib
import enum
import errno
import os
from collections.abc import Iterator

from agentproc.protocol.confinement import SYSTEM_FOLDERS, ConfinementPlan, ancestors

DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty")
TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")
_MAX_LINKS = 40


class PathAccess(enum.IntEnum):
    HIDDEN = 0
    READ = 1
    WRITE = 2


class UnsafePlan(Exception):
    """The plan cannot hold on this file system."""


def resolve(path: str) -> tuple[str, dict[str, str]]:
    """The real path, which need not exist, and each link on the way to it with its target."""
    real, links, followed = "", {}, 0
    pending = path.split("/")[::-1]
    while pending:
        name = pending.pop()
        if name == "..":
            real = real.rpartition("/")[0]
        elif name not in ("", "."):
            step = f"{real}/{name}"
            try:
                target = links[step] = os.readlink(step)
            except OSError:
                real = step
                continue
            if (followed := followed + 1) > _MAX_LINKS:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)
            real = "" if target.startswith("/") else real
            pending += target.split("/")[::-1]
    return real or "/", links


def entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (PermissionError, FileNotFoundError, NotADirectoryError):
        return []


class Layout:
    """Building one creates the folders that the plan grants or must hold in place."""

    def __init__(self, plan: ConfinementPlan, outer: "Layout | None" = None) -> None:
        """`outer` is the layout that already confines this process."""
        self.plan = plan
        self.outer = outer
        self.state = plan.state and resolve(plan.state)[0]
        self.rules = {"/": PathAccess.HIDDEN}
        # Links that must still lead to what is granted, though they may lie in a hidden folder.
        self.links: dict[str, str] = {}
        # The real paths of the state directory and of all that is hidden by name.
        self.secrets: set[str] = set()
        # Writable folders in which nothing can be added, removed or renamed, each with the path that is the reason.
        self.fixed: dict[str, str] = {}
        self.split_folders: set[str] = set()
        self._guarded_links: set[str] = set()
        self._untrusted: set[str] = set()

        self._add_system()
        self._add_grants()
        self._add_secrets()
        self._add_shown()
        self._guard_homes()
        for link in self._guarded_links:
            self._fix(os.path.dirname(link), link)
        self._hide_backups()

    def rule_for(self, path: str) -> str:
        return path if path in self.rules else next(above for above in ancestors(path) if above in self.rules)

    def access(self, path: str) -> PathAccess:
        return self.rules[self.rule_for(path)]

    def _fix(self, folder: str, reason: str) -> None:
        """If `folder` is writable, make it read-only and leave each thing in it writable."""
        if self.access(folder) is PathAccess.WRITE:
            self.split(folder, PathAccess.READ)
            self.fixed[folder] = reason

    def split(self, folder: str, access: PathAccess) -> None:
        """Change the access to `folder` itself, while what it now holds keeps the access that it has."""
        inherited = self.access(folder)
        self.rules[folder] = access
        self.split_folders.add(folder)
        for path in self.plan.needed:
            if inherited is PathAccess.WRITE and resolve(os.path.dirname(path))[0] == folder:
                _make_folder(path)
        for entry in entries(folder):
            if entry.path in self.rules:
                continue
            if entry.is_symlink():
                self.links[entry.path] = os.readlink(entry.path)
            else:
                self.rules[entry.path] = inherited
        if self.outer and folder in self.outer.split_folders:  # Landlock may no longer let it be listed.
            for path, allowed in self.outer.rules.items():
                if (allowed or path in self.outer.split_folders) and os.path.dirname(path) == folder:
                    self.rules.setdefault(path, inherited)

    def _add_system(self) -> None:
        for real, links in map(resolve, filter(os.path.exists, SYSTEM_FOLDERS)):
            self.links |= links
            if self.access(real) is PathAccess.HIDDEN:
                self.rules[real] = PathAccess.READ
        for path in self.plan.masked:
            if os.path.exists(path):
                self.rules[resolve(path)[0]] = PathAccess.HIDDEN
        for path in ("/run", "/dev", *TEMPORARY_FOLDERS):
            if os.path.isdir(path):
                self.rules[resolve(path)[0]] = PathAccess.HIDDEN
        resolver, links = resolve("/etc/resolv.conf")
        self.links |= links
        if self.access(resolver) is PathAccess.HIDDEN:
            # Its folder, because the file is replaced whenever the network changes.
            folder = os.path.dirname(resolver)
            self.rules[folder if folder.startswith("/run/") else resolver] = PathAccess.READ

    def _add_grants(self) -> None:
        plan = self.plan
        writable = {path: resolve(path) for path in (*plan.writable, *plan.reserved, plan.home, plan.tmp)}
        readable = {path: resolve(path) for path in plan.readable}
        self._untrusted = {real for real, _ in writable.values()} | {resolve(path)[0] for path in plan.contested}
        for access, grants in ((PathAccess.READ, readable), (PathAccess.WRITE, writable)):
            for path, (real, links) in grants.items():
                planted = self._planted(links)
                if planted and access is PathAccess.WRITE:
                    raise UnsafePlan(f"{path} goes through the link {planted}, which an agent could have made")
                self._guarded_links.update(links)
                if not planted:
                    self.links |= links
                    self.rules[real] = access
        for real, _ in readable.values():
            # A link that is not trusted opens nothing, but what it leads to is still protected.
            if real not in self.rules and self.access(real) is PathAccess.WRITE:
                self.rules[real] = PathAccess.READ
        for real, _ in writable.values():
            _make_folder(real)
        for path, (real, _) in readable.items():
            # Made later, it would be hidden in a hidden folder, and the agent's own in a writable one.
            is_ours = path in plan.needed or self.state in ancestors(real)
            if is_ours or self.access(os.path.dirname(real)) is PathAccess.WRITE:
                _make_folder(real)

    def _add_secrets(self) -> None:
        for path in filter(None, (self.plan.state, *self.plan.hidden)):
            real, links = resolve(path)
            if self.rules.get(real) is PathAccess.WRITE:
                raise UnsafePlan(f"{path} holds keys or other agents' data, so it cannot be a writable folder")
            self._guarded_links.update(links)
            self.secrets.add(real)
            self.rules[real] = PathAccess.HIDDEN
        for folder in (resolve(path)[0] for path in self.plan.fixed):
            self._fix(folder, folder)
            self.fixed[folder] = folder
        for real in sorted(self.secrets):
            folder = os.path.dirname(real)
            if self.access(folder) is PathAccess.WRITE:
                _make_folder(real)
                if not os.path.isdir(real):
                    self._fix(folder, real)

    def _add_shown(self) -> None:
        # These are hidden only for want of a reason to show them.
        unnamed = {resolve(path)[0] for path in ("/", "/run", *TEMPORARY_FOLDERS, *self.plan.homes)} - {self.state}
        for real, links in sorted(map(resolve, filter(os.path.exists, self.plan.shown)), key=lambda each: each[0]):
            if self._planted(links):
                continue
            if real not in self.rules and self.rule_for(real) in unnamed and self.access(real) is PathAccess.HIDDEN:
                self.rules[real] = PathAccess.READ
            if self.access(real) is not PathAccess.HIDDEN:
                self.links |= links

    def _planted(self, links: dict[str, str]) -> str | None:
        """The first of them that an agent could have made."""
        return next((link for link in links if self._untrusted.intersection(ancestors(link))), None)

    def _guard_homes(self) -> None:
        for home in {resolve(path)[0] for path in self.plan.homes}:
            if self.access(home) is not PathAccess.WRITE:
                continue
            for entry in entries(home):
                if entry.name.startswith(".") or entry.name == "bin":
                    real, links = resolve(entry.path)
                    self._guarded_links.update(links)
                    if real not in self.rules and self.access(real) is PathAccess.WRITE:
                        self.rules[real] = PathAccess.READ
            self._fix(home, os.path.join(home, ".profile"))

    def _hide_backups(self) -> None:
        copied = {real for real in self.secrets if real == self.state or os.path.isfile(real)}
        for folder in {os.path.dirname(real) for real in copied}:
            if self.access(folder) is PathAccess.HIDDEN:
                continue
            for entry in entries(folder):
                # A folder counts only if it is like `.openclaw.old`: `app-data` is no copy of `app`.
                if entry.is_symlink() or (entry.is_dir() and not entry.name.startswith(".")):
                    continue
                if not copied.isdisjoint(_originals(folder, entry.name)):
                    self.rules[entry.path] = PathAccess.HIDDEN


def _originals(folder: str, name: str) -> Iterator[str]:
    """The paths that a file such as `a.json.bak.1`, `a.json~` or `.a.json.swp` could be a copy of."""
    for stem in {name, name.removeprefix("."), name.strip("#")}:
        for end, character in enumerate(f"{stem}."):
            if end and character in ".~-_":
                yield os.path.join(folder, stem[:end])


def _make_folder(path: str) -> None:
    if not os.path.lexists(path):
        with contextlib.suppress(OSError):  # Then the agent cannot make it either.
            os.makedirs(path, 0o700)
