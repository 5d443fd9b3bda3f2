"""A workspace's files, for the owner's editor. Paths are relative to the workspace, and never leave it."""

import msgspec

from agentproc.protocol.frames import FailureKind, Request

CONFLICT: FailureKind = "conflict"  # the kind of failure when a file has changed since it was read


class FolderItem(msgspec.Struct, rename="camel"):
    name: str
    is_folder: bool


class Folder(msgspec.Struct):
    items: list[FolderItem]  # folders first
    total: int  # before the limit


class TextFile(msgspec.Struct):
    text: str
    revision: str


class ListFolder(Request[None, Folder], tag=True):
    path: str


class ReadTextFile(Request[None, TextFile], tag=True):
    path: str


class WriteTextFile(Request[None, TextFile], tag=True):
    path: str
    text: str
    revision: str | None = None  # as it was read; None for a new file
