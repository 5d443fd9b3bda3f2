"""Damage to a SQLite file, as a failing disk does it."""

import os
import sqlite3
from contextlib import closing

PAGE_BYTES = 4096


def page_numbers(path):
    return range(1, path.stat().st_size // PAGE_BYTES + 1)


def zero_page(path, number):
    with open(path, "r+b") as file:
        os.pwrite(file.fileno(), bytes(PAGE_BYTES), (number - 1) * PAGE_BYTES)


def root_pages(path):
    """By the name of each table and index. The write-ahead log is merged first, or it would hide damage."""
    with closing(sqlite3.connect(path, timeout=30)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return dict(database.execute("SELECT name, rootpage FROM sqlite_master WHERE rootpage > 0"))
