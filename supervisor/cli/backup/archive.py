"""A backup: a gzipped tar of `manifest.json`, the files under `files/<their absolute path>`, `skipped.json`
and `SHA256.json`. Format 1 had no `skipped.json`.
"""

import hashlib
import io
import os
import shutil
import stat
import tarfile
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import msgspec

from agentproc.protocol.version import VERSION
from agentproc.shared.disk import sync_directory
from supervisor.base.errors import UserError
from supervisor.cli.backup.inventory import Inventory
from supervisor.cli.backup.reading import BackupItem, Skipped, printable_path, read_items
from supervisor.cli.stores import store_check

FORMAT = 2
_MANIFEST, _FILES, _SKIPPED, _DIGESTS = "manifest.json", "files", "skipped.json", "SHA256.json"
_MAX_MANIFEST_BYTES = 1 << 20


class Manifest(msgspec.Struct, rename="camel"):
    format: int
    release: str
    created_at: int
    inventory: Inventory


@dataclass
class Contents:
    """What writing or verifying an archive found."""

    files: int = 0
    skipped: Skipped = field(default_factory=dict)
    damaged: dict[str, str] = field(default_factory=dict)  # the fault of each store that was saved damaged, by path


class _Hashed(io.RawIOBase):
    """Gives as many bytes as tar asks for, even of a file that has shrunk or whose disk fails, and hashes them."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.digest = hashlib.sha256()
        self.error: OSError | None = None

    def read(self, size: int = -1) -> bytes:
        data = b""
        try:
            data = b"" if self.error else self._file.read(size)
        except OSError as error:
            self.error = error
        data = data.ljust(size, b"\n")
        self.digest.update(data)
        return data


def write_archive(inventory: Inventory, path: Path, left_out: Skipped) -> Contents:
    """The archive appears whole or not at all. It names what is `left_out`, with all else that could not be copied."""
    contents, digests = Contents(skipped=dict(left_out)), []
    unfinished = path.with_name(f".{path.name}.unfinished")
    try:
        with open(os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o600), "wb") as file:
            with tarfile.open(fileobj=file, mode="w:gz", compresslevel=3) as tar:
                _add_json(tar, _MANIFEST, Manifest(FORMAT, VERSION, int(time.time()), inventory))
                for item in _checking_stores(read_items(inventory, contents.skipped), inventory, contents):
                    if content := _add(tar, item):
                        digests.append(content.digest.hexdigest())
                    if content and content.error:
                        contents.skipped[printable_path(item.path)] = f"only a part was read: {content.error.strerror}"
                _add_json(tar, _SKIPPED, contents.skipped)
                _add_json(tar, _DIGESTS, digests)
            file.flush()
            os.fsync(file.fileno())
        unfinished.rename(path)
    finally:
        unfinished.unlink(missing_ok=True)
    sync_directory(path.parent)
    contents.files = len(digests)
    return contents


def verify_archive(path: Path) -> tuple[Manifest, Contents]:
    """Read it all, and check the stores in it. Raises `UserError` if the archive itself is damaged."""
    contents = Contents()
    with _opened(path) as (tar, manifest):
        items = _checking_stores(_items(tar, manifest.inventory), manifest.inventory, contents)
        found = [digest_of(item.content) for item in items if item.content]
        if manifest.format > 1:
            contents.skipped = msgspec.json.decode(_content(tar, tar.getmember(_SKIPPED)).read(), type=Skipped)
        if found != msgspec.json.decode(_content(tar, tar.getmember(_DIGESTS)).read()):
            raise ValueError("its files do not match their checksums")
        while tar.fileobj.read(1 << 20):  # gzip's own checksum comes last
            pass
    contents.files = len(found)
    return manifest, contents


def _checking_stores(items: Iterable[BackupItem], inventory: Inventory, contents: Contents) -> Iterator[BackupItem]:
    """Passes the items on. Each store goes by way of a copy, which is checked, so its checksum is of those bytes."""
    own = Path(inventory.state, "clawherd")
    for item in items:
        if not (item.content and (check := store_check(own, Path(item.path)))):
            yield item
            continue
        with tempfile.TemporaryDirectory() as scratch, open(copy := Path(scratch, "store"), "w+b") as file:
            shutil.copyfileobj(item.content, file)
            size = file.tell()
            file.seek(0)
            yield replace(item, size=size, content=file)
            if fault := check(copy):
                contents.damaged[item.path] = fault


def archived_items(path: Path) -> Iterator[BackupItem]:
    with _opened(path) as (tar, manifest):
        yield from _items(tar, manifest.inventory)


def send_items(items: Iterable[BackupItem], stream: IO[bytes]) -> None:
    """As a plain tar with no manifest, for another process."""
    with tarfile.open(fileobj=stream, mode="w|") as tar:
        for item in items:
            if (content := _add(tar, item)) and content.error:
                raise content.error
    stream.flush()


def received_items(stream: IO[bytes], inventory: Inventory) -> Iterator[BackupItem]:
    """Raises `tarfile.TarError`, here or from a file's content, if the stream breaks off."""
    with tarfile.open(fileobj=stream, mode="r|") as tar:
        yield from _items(tar, inventory)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[tarfile.TarFile, Manifest]]:
    with path.open("rb") as file:
        try:
            with tarfile.open(fileobj=file, mode="r:gz") as tar:
                first = tar.next()
                if not first or first.name != _MANIFEST or first.size > _MAX_MANIFEST_BYTES:
                    raise UserError(f"{path} is not a clawherd backup")
                manifest = msgspec.json.decode(_content(tar, first).read(), type=Manifest)
                if manifest.format > FORMAT:
                    raise UserError(f"{path} was made by clawherd {manifest.release}; upgrade to read it")
                yield tar, manifest
        except (tarfile.TarError, EOFError, OSError, zlib.error, ValueError, KeyError, msgspec.DecodeError) as error:
            raise UserError(f"{path} is damaged or is not a backup: {error}") from None


def _items(tar: tarfile.TarFile, inventory: Inventory) -> Iterator[BackupItem]:
    roots = set(map(Path, inventory.roots))
    links: set[Path] = set()
    for member in tar:
        if member.name in (_MANIFEST, _SKIPPED, _DIGESTS):
            continue
        path = Path(member.name.removeprefix(_FILES))
        lineage = {path, *path.parents}
        if ".." in path.parts or not roots & lineage or links & lineage:
            raise ValueError(f"it holds {member.name[:200]!r}, which its manifest does not cover")
        if member.issym():
            links.add(path)
        content = None if member.isdir() or member.issym() else _content(tar, member)
        yield BackupItem(str(path), member.mode, member.mtime, member.size, content, member.linkname or None)


def digest_of(content: Any) -> str:
    return hashlib.file_digest(content, "sha256").hexdigest()


def _content(tar: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    if not (member.isreg() and (content := tar.extractfile(member))):
        raise ValueError(f"{member.name[:200]!r} is not a regular file")
    return content


def _add(tar: tarfile.TarFile, item: BackupItem) -> _Hashed | None:
    member = tarfile.TarInfo(_FILES + item.path)
    member.mode, member.mtime, member.size = stat.S_IMODE(item.mode), int(item.modified), item.size
    if item.content:
        tar.addfile(member, content := _Hashed(item.content))
        return content
    member.type, member.linkname = (tarfile.SYMTYPE, item.target) if item.target else (tarfile.DIRTYPE, "")
    tar.addfile(member)
    return None


def _add_json(tar: tarfile.TarFile, name: str, value: object) -> None:
    member, data = tarfile.TarInfo(name), msgspec.json.encode(value)
    member.size, member.mode, member.mtime = len(data), 0o600, int(time.time())
    tar.addfile(member, io.BytesIO(data))
