"""Copies the intact rows of a damaged SQLite store into a new one."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agentproc.shared.sqlite import Schema
from supervisor.base.sqlite_pages import Cell, PageReader

_SCHEMA_ROOT = 1
_TYPES: dict[str, Any] = {"INTEGER": int, "REAL": int | float, "TEXT": str, "BLOB": bytes}


def salvage(damaged: Path, rebuilt: sqlite3.Connection, schema: Schema) -> int:
    """`rebuilt` has the schema's tables, empty. Returns how many rows they got."""
    names = [name for (name,) in rebuilt.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    tables = {name: _Table(rebuilt, name, schema.row_checks.get(name)) for name in names}
    with damaged.open("rb") as file:
        pages = PageReader(file)
        for name, root in _roots(pages).items():
            for cell in pages.tree(root):  # An index is read too, so that its pages count as reached.
                if name in tables:
                    tables[name].insert(cell)
        # What hung below a lost page no longer says whose it is, so it goes to the first table that it fits.
        for cell in pages.unreached():
            any(table.insert(cell) for table in tables.values())
    return rebuilt.total_changes


def _roots(pages: PageReader) -> dict[str, int]:
    """The root page of each table and index, by its name."""
    roots = {}
    for _, row in pages.tree(_SCHEMA_ROOT):
        match row:
            case [_, str(name), _, int(root), _]:
                roots[name] = root
    return roots


def _python_type(declared: str, *, nullable: bool) -> Any:
    kind = _TYPES.get(declared, object)
    return kind | None if nullable else kind


class _Table:
    """Takes the rows that fit one table of the new file."""

    def __init__(self, connection: sqlite3.Connection, name: str, check: Callable[..., object] | None) -> None:
        self._connection = connection
        self._check = check
        columns = connection.execute('SELECT type, pk, "notnull" FROM pragma_table_info(?)', [name]).fetchall()
        self._types = [_python_type(kind, nullable=not (key or required)) for kind, key, required in columns]
        self._starts_with_rowid = [kind for kind, key, _ in columns if key] == ["INTEGER"]
        (sql,) = connection.execute("SELECT sql FROM sqlite_master WHERE name = ?", [name]).fetchone()
        self._has_rowid = "WITHOUT ROWID" not in sql
        self._statement = f"INSERT OR IGNORE INTO {name} VALUES ({', '.join('?' * len(columns))})"

    def insert(self, cell: Cell) -> bool:
        """False if it is not a usable row of this table."""
        rowid, row = cell
        if len(row) != len(self._types) or self._has_rowid != (rowid is not None):
            return False
        if self._starts_with_rowid and row[0] is None:
            row = [rowid, *row[1:]]
        if not all(map(isinstance, row, self._types)):
            return False
        try:
            if self._check:
                self._check(*row)
            self._connection.execute(self._statement, row)
        except (ValueError, TypeError, OverflowError):
            return False
        return True
