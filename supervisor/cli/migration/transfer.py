"""Decides what to copy, and copies it. A record of each copy lets a later one keep what has changed here since."""

import io
import os
import re
import tarfile
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import msgspec

from agentproc.shared.disk import replace_file
from supervisor.base.errors import UserError
from supervisor.base.stored import Versioned, load_stored
from supervisor.cli.backup.archive import digest_of
from supervisor.cli.backup.placing import Relocation
from supervisor.cli.backup.reading import BackupItem
from supervisor.cli.migration.link import Sender
from supervisor.cli.migration.survey import FOLDER, LINK, Survey
from supervisor.config.paths import Paths
from supervisor.features.adoption.rows import read_rows

Action = Literal["copy", "same", "keep"]

_VERSION = 1
_INDEX = re.compile(r"agents/[^/]+/sessions/sessions\.json")
_WRITTEN_BY_US = "clawherdTranscriptBytes"  # in a row of the index


class Record(Versioned):
    source: str = ""
    places: dict[str, str] = {}  # by root
    files: dict[str, tuple[str, str]] = {}  # by path in the source: its digest there, and here once rewritten


def read_record(paths: Paths) -> Record:
    return load_stored(_record_file(paths), Record(_VERSION))


class Transfer:
    """Making one changes nothing. `afresh` plans as if the target's state had been set aside."""

    def __init__(self, survey: Survey, to: Paths, *, afresh: bool) -> None:
        self._survey = survey
        record = read_record(to)
        self._record = record if record.source == survey.inventory.state and not afresh else Record(_VERSION)
        self.move = Relocation(survey.inventory, to, self._record.places)
        self.actions: dict[str, Action] = {path: "copy" if afresh else self._action(path) for path in survey.entries}

    def files(self, action: Action) -> list[str]:
        entries = self._survey.entries
        return [path for path, chosen in self.actions.items() if chosen == action and entries[path].digest != FOLDER]

    def carry_out(self, sender: Sender) -> list[str]:
        """Hold the target's lock. Returns the config's keys whose paths were updated."""
        record, inventory = self._record, self._survey.inventory
        record.source, record.places = inventory.state, {root: str(to) for root, to in self.move.places.items()}
        self._save()
        wanted = {path for path, action in self.actions.items() if action == "copy"}
        new = wanted | {path for path, action in self.actions.items() if action == "same"} - record.files.keys()
        try:
            self.move.write(map(self._with_new_paths, sender.items(wanted)))
        except tarfile.TarError as error:
            raise UserError(f"the copy broke off ({error}); see that OpenClaw is stopped, and run this again") from None
        updated = self.move.update_config() if new.intersection(inventory.config_files) else []
        record.files |= {path: (self._survey.entries[path].digest, _digest(self.place(path))) for path in new}
        self._save()
        return updated

    def place(self, path: str) -> Path:
        if not (place := self.move.destination(path)):
            raise UserError(f"{path[:200]!r} is not among the files to be moved")
        return place

    def _action(self, path: str) -> Action:
        digest, place, before = self._survey.entries[path].digest, self.place(path), self._record.files.get(path)
        if before and before[0] == digest:
            return "same"
        if self._is_obstructed(place):
            return "keep"
        if not os.path.lexists(place):
            return "keep" if before else "copy"
        if (present := _digest(place)) == digest or (digest == FOLDER and place in self.move.places.values()):
            return "same"
        if FOLDER in (present, digest):
            return "keep"
        return "copy" if self._is_index(path) or self._is_as_we_left_it(path) else "keep"

    def _is_as_we_left_it(self, path: str) -> bool:
        before, place = self._record.files.get(path), self.place(path)
        return bool(before and before[1] == _digest(place) and not os.path.exists(f"{place}-wal"))

    def _is_obstructed(self, place: Path) -> bool:
        """By a file, or by a link, which an agent here may have planted."""
        for parent in place.parents:
            if parent == self.move.to.state or not any(map(parent.is_relative_to, self.move.places.values())):
                break
            if os.path.lexists(parent) and _digest(parent) != FOLDER:
                return True
        return False

    def _is_index(self, path: str) -> bool:
        return bool(_INDEX.fullmatch(path.removeprefix(f"{self._survey.inventory.state}/")))

    def _with_new_paths(self, item: BackupItem) -> BackupItem:
        is_approvals = item.path == f"{self._survey.inventory.state}/exec-approvals.json"
        if not (item.content and (is_approvals or self._is_index(item.path))):
            return item
        data = item.content.read()
        try:
            value = self._with_moved_paths(msgspec.json.decode(data, type=dict[str, Any]))
        except (msgspec.DecodeError, UnicodeDecodeError):  # Whoever reads it will say so, or salvage it.
            return replace(item, content=io.BytesIO(data))
        if not is_approvals:
            ours = read_rows(self.place(item.path))
            value = ours | value | {key: row for key, row in ours.items() if _WRITTEN_BY_US in row}
        return replace(item, content=io.BytesIO(msgspec.json.format(msgspec.json.encode(value)) + b"\n"))

    def _with_moved_paths(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._with_moved_paths(child) for name, child in value.items()}
        if isinstance(value, list):
            return list(map(self._with_moved_paths, value))
        return str(self.move.destination(value) or value) if isinstance(value, str) and value[:1] == "/" else value

    def _save(self) -> None:
        replace_file(_record_file(self.move.to), msgspec.json.encode(self._record))


def _record_file(paths: Paths) -> Path:
    return paths.own / "migration.json"


def _digest(place: Path) -> str:
    if place.is_symlink():
        return LINK + os.readlink(place)
    if not place.is_file():
        return FOLDER if place.is_dir() else ""
    with place.open("rb") as file:
        return digest_of(file)
