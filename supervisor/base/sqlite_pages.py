"""Reads rows straight from the pages of a damaged SQLite file, in the format of sqlite.org/fileformat2.html.

A query stops at the first bad page, and finds nothing below a lost root page or without the first page. SQLite's own
`.recover` is part of its shell, which Python's module does not have.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

Row = list[int | float | str | bytes | None]
Cell = tuple[int | None, Row]  # the rowid, if its table has one, and the columns

_MAGIC = b"SQLite format 3\0"
_FILE_HEADER_BYTES = 100
_DEFAULT_PAGE_BYTES = 4096
# A page's first byte. A table WITHOUT ROWID is stored as an index, whose interior pages hold rows too.
_INDEX_INTERIOR, _TABLE_INTERIOR, _INDEX_LEAF, _TABLE_LEAF = 2, 5, 10, 13
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}  # by serial type
_CONSTANTS = {0: None, 8: 0, 9: 1}
_FLOAT, _FIRST_STRING = 7, 12
_MALFORMED = (ValueError, IndexError, struct.error, OSError)


class PageReader:
    """Raises nothing: a page or a cell that cannot be read is skipped."""

    def __init__(self, file: BinaryIO) -> None:
        self._descriptor = file.fileno()
        header = os.pread(self._descriptor, _FILE_HEADER_BYTES, 0)
        self._size, self._first_free = _DEFAULT_PAGE_BYTES, 0
        if header.startswith(_MAGIC) and (size := int.from_bytes(header[16:18])) >= 512:
            self._size, self._first_free = size, int.from_bytes(header[32:36])
        self._count = os.fstat(self._descriptor).st_size // self._size
        self._visited: set[int] = set()

    def tree(self, root: int) -> Iterator[Cell]:
        """The rows that can be reached from a table's or an index's root page."""
        waiting = [root]
        while waiting:
            if (number := waiting.pop()) in self._visited:
                continue
            self._visited.add(number)
            with suppress(*_MALFORMED):
                waiting += self._children(number)
            yield from self._cells(number)

    def unreached(self) -> Iterator[Cell]:
        """The rows on pages that are in use, but that no call of `tree` has come to."""
        for number in sorted(set(range(1, self._count + 1)) - self._visited - self._free_pages()):
            yield from self._cells(number)

    def _free_pages(self) -> set[int]:
        free: set[int] = set()
        trunk = self._first_free
        with suppress(*_MALFORMED):
            while trunk and trunk not in free:
                free.add(trunk)
                page = self._page(trunk)
                trunk, leaves = struct.unpack_from(">II", page)
                free.update(struct.unpack_from(f">{leaves}I", page, 8))
        return free

    def _page(self, number: int) -> bytes:
        if not 1 <= number <= self._count:
            raise ValueError("no such page")
        return os.pread(self._descriptor, self._size, (number - 1) * self._size)

    def _tree_page(self, number: int) -> tuple[bytes, int, tuple[int, ...], int | None]:
        """Its bytes, its kind, where its cells start, and the rightmost child of an interior page."""
        page = self._page(number)
        start = _FILE_HEADER_BYTES if number == 1 else 0
        kind, _, cells, _, _, rightmost = struct.unpack_from(">BHHHBI", page, start)
        if kind in (_INDEX_INTERIOR, _TABLE_INTERIOR):
            return page, kind, struct.unpack_from(f">{cells}H", page, start + 12), rightmost
        if kind in (_INDEX_LEAF, _TABLE_LEAF):
            return page, kind, struct.unpack_from(f">{cells}H", page, start + 8), None
        raise ValueError("not a page of a tree")

    def _children(self, number: int) -> list[int]:
        page, _, offsets, rightmost = self._tree_page(number)
        return [] if rightmost is None else [rightmost, *(int.from_bytes(page[at : at + 4]) for at in offsets)]

    def _cells(self, number: int) -> Iterator[Cell]:
        try:
            page, kind, offsets, _ = self._tree_page(number)
        except _MALFORMED:
            return
        for offset in offsets if kind != _TABLE_INTERIOR else ():
            with suppress(*_MALFORMED):
                yield self._cell(page, kind, offset)

    def _cell(self, page: bytes, kind: int, offset: int) -> Cell:
        length, offset = _varint(page, offset + 4 if kind == _INDEX_INTERIOR else offset)
        rowid = None
        if kind == _TABLE_LEAF:
            rowid, offset = _varint(page, offset)
        if length > self._count * self._size:
            raise ValueError("longer than the file")
        end = offset + self._local_bytes(kind, length)
        payload, overflow = bytearray(page[offset:end]), int.from_bytes(page[end : end + 4])
        while len(payload) < length:
            more = self._page(overflow)
            payload += more[4:]
            overflow = int.from_bytes(more[:4])
        return rowid, _columns(bytes(payload[:length]))

    def _local_bytes(self, kind: int, length: int) -> int:
        """How much of a record is on its own page. The rest is on a chain of overflow pages."""
        most = self._size - 35 if kind == _TABLE_LEAF else (self._size - 12) * 64 // 255 - 23
        if length <= most:
            return length
        least = (self._size - 12) * 32 // 255 - 23
        filling_the_last_page = least + (length - least) % (self._size - 4)
        return filling_the_last_page if filling_the_last_page <= most else least


def _columns(record: bytes) -> Row:
    header_end, position = _varint(record, 0)
    row: Row = []
    start = header_end
    while position < header_end:
        serial_type, position = _varint(record, position)
        value, size = _value(serial_type, record, start)
        row.append(value)
        start += size
    if start != len(record):
        raise ValueError("its columns do not fill it")
    return row


def _value(serial_type: int, record: bytes, start: int) -> tuple[int | float | str | bytes | None, int]:
    """A column's value, and how many bytes it takes."""
    if serial_type in _CONSTANTS:
        return _CONSTANTS[serial_type], 0
    if size := _INTEGER_BYTES.get(serial_type):
        return int.from_bytes(record[start : start + size], signed=True), size
    if serial_type == _FLOAT:
        return struct.unpack_from(">d", record, start)[0], 8
    if serial_type < _FIRST_STRING:
        raise ValueError("a reserved type")
    size, is_text = divmod(serial_type - _FIRST_STRING, 2)
    data = record[start : start + size]
    return data.decode() if is_text else data, size


def _varint(data: bytes, position: int) -> tuple[int, int]:
    """The number, and the position after it."""
    value = 0
    for at in range(position, position + 8):
        value = value << 7 | data[at] & 0x7F
        if data[at] < 0x80:
            return value, at + 1
    return value << 8 | data[position + 8], position + 9
