"""A backup: a gzipped tar of `manifest.json`, the files under `files/<their absolute path>`, and `SHA256.json`."""

import hashlib
import io
import os
import stat
import tarfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import msgspec

from agentproc.protocol.version import VERSION
from agentproc.shared.disk import sync_directory
from supervisor.base.errors import UserError
from supervisor.cli.backup.inventory import Inventory
from supervisor.cli.backup.reading import BackupItem, read_items

FORMAT = 1
_MANIFEST, _FILES, _DIGESTS = "manifest.json", "files", "SHA256.json"
_MAX_MANIFEST_BYTES = 1 << 20


class Manifest(msgspec.Struct, rename="camel"):
    format: int
    release: str
    created_at: int
    inventory: Inventory


class _Hashed(io.RawIOBase):
    """Exactly `size` bytes of a file, which may have grown or shrunk since that was read."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.digest = hashlib.sha256()

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(size).ljust(size, b"\n")
        self.digest.update(data)
        return data


def write_archive(inventory: Inventory, path: Path) -> int:
    """Return how many files it holds. The archive appears whole or not at all, and replaces nothing."""
    unfinished = path.with_name(f".{path.name}.unfinished")
    try:
        with open(os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o600), "wb") as file:
            with tarfile.open(fileobj=file, mode="w:gz", compresslevel=3) as tar:
                _add_json(tar, _MANIFEST, Manifest(FORMAT, VERSION, int(time.time()), inventory))
                digests = [digest for item in read_items(inventory) if (digest := _add(tar, item))]
                _add_json(tar, _DIGESTS, digests)
            file.flush()
            os.fsync(file.fileno())
        unfinished.rename(path)
    finally:
        unfinished.unlink(missing_ok=True)
    sync_directory(path.parent)
    return len(digests)


def verify_archive(path: Path) -> tuple[Manifest, int]:
    """Read it all. Returns its manifest and how many files it holds, or raises `UserError`."""
    with _opened(path) as (tar, manifest):
        found = [digest_of(item.content) for item in _items(tar, manifest.inventory) if item.content]
        if found != msgspec.json.decode(_content(tar, tar.getmember(_DIGESTS)).read()):
            raise ValueError("its files do not match their checksums")
        while tar.fileobj.read(1 << 20):  # gzip's own checksum comes last
            pass
    return manifest, len(found)


def archived_items(path: Path) -> Iterator[BackupItem]:
    with _opened(path) as (tar, manifest):
        yield from _items(tar, manifest.inventory)


def send_items(items: Iterable[BackupItem], stream: IO[bytes]) -> None:
    """As a plain tar with no manifest, for another process."""
    with tarfile.open(fileobj=stream, mode="w|") as tar:
        for item in items:
            _add(tar, item)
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
        if member.name in (_MANIFEST, _DIGESTS):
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


def _add(tar: tarfile.TarFile, item: BackupItem) -> str | None:
    member = tarfile.TarInfo(_FILES + item.path)
    member.mode, member.mtime, member.size = stat.S_IMODE(item.mode), int(item.modified), item.size
    if item.content:
        tar.addfile(member, content := _Hashed(item.content))
        return content.digest.hexdigest()
    member.type, member.linkname = (tarfile.SYMTYPE, item.target) if item.target else (tarfile.DIRTYPE, "")
    tar.addfile(member)
    return None


def _add_json(tar: tarfile.TarFile, name: str, value: object) -> None:
    member, data = tarfile.TarInfo(name), msgspec.json.encode(value)
    member.size, member.mode, member.mtime = len(data), 0o600, int(time.time())
    tar.addfile(member, io.BytesIO(data))
