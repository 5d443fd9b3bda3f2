"""The SQLite index of an agent's notes. The notes are the truth: it can be deleted at any time."""

import hashlib
import os
import time
from pathlib import Path

from agentproc.memory import notes, vectors
from agentproc.memory.chunks import chunks
from agentproc.memory.terms import Vocabulary
from agentproc.protocol.memory import IndexState, Notebook
from agentproc.shared.sqlite import Schema, connect

VERSION = 1  # of the tables, and of how text becomes chunks and terms
_FILE = "memory.sqlite"
_SCHEMA = Schema(
    VERSION,
    (
        "CREATE TABLE files (path TEXT PRIMARY KEY, signature INT NOT NULL, problem TEXT)",
        """CREATE TABLE chunks (
            id INTEGER PRIMARY KEY, path TEXT, start_line INT, end_line INT, heading TEXT, text TEXT, digest BLOB
        )""",
        "CREATE INDEX by_path ON chunks (path)",
        "CREATE INDEX by_digest ON chunks (digest)",
        "CREATE VIRTUAL TABLE words USING fts5 (terms, tokenize = 'porter ascii')",
        "CREATE TABLE vectors (digest BLOB PRIMARY KEY, embedder TEXT, signs BLOB, vector BLOB)",
        "CREATE INDEX sketches ON vectors (embedder, digest, signs)",
    ),
)
_EMBEDDED = "digest IN (SELECT digest FROM vectors WHERE embedder = ?)"
# A file that changed this recently could change again and keep its times.
_SETTLING_SECONDS = 0.05


class Index:
    def __init__(self, notebook: Notebook, *, searchable: bool = True) -> None:
        self.notebook = notebook
        self._vocabulary = Vocabulary() if searchable else None
        if notebook.index_folder:
            os.makedirs(notebook.index_folder, 0o700, exist_ok=True)
        self.db = connect(Path(notebook.index_folder, _FILE) if notebook.index_folder else ":memory:", _SCHEMA)

    def close(self) -> None:
        self.db.close()

    def refresh(self) -> None:
        """Read again each note that has changed, and forget those that are gone.

        Checking every note takes most of a search's time, but unlike inotify it works on a network disk too.
        """
        known = dict(self.db.execute("SELECT path, signature FROM files"))
        changed = {}
        for path, status in notes.walk(self.notebook).items():
            signature = hash((status.st_ino, status.st_size, status.st_ctime_ns))
            if known.get(path) == signature:
                del known[path]
            else:
                changed[path] = signature if abs(time.time() - status.st_ctime) > _SETTLING_SECONDS else 0
        with self.db:
            for path in known:  # All of these first, since SQLite writes out its pending terms before each.
                self._forget(path)
            for path, signature in changed.items():
                self._add(path, signature)
            if known:
                self.db.execute("DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM chunks)")

    def state(self) -> IndexState:
        files, passages, embedded = self.db.execute(
            f"SELECT (SELECT count(*) FROM files WHERE problem IS NULL), count(*), total({_EMBEDDED}) FROM chunks",
            [self.notebook.embedder],
        ).fetchone()
        skipped = self.db.execute("SELECT path, problem FROM files WHERE problem IS NOT NULL")
        return IndexState(files, passages, int(embedded), [f"{path}: {problem}" for path, problem in skipped])

    def unembedded(self, limit: int) -> dict[bytes, str]:
        query = f"SELECT digest, heading, text FROM chunks WHERE NOT {_EMBEDDED} LIMIT ?"
        rows = self.db.execute(query, [self.notebook.embedder, limit])
        return {digest: f"{heading}\n{text}".strip() for digest, heading, text in rows}

    def add_vectors(self, given: dict[bytes, list[float]]) -> None:
        embedder = self.notebook.embedder
        rows = [(digest, embedder, vectors.signs(each), vectors.pack(each)) for digest, each in given.items()]
        with self.db:
            self.db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)

    def _forget(self, path: str) -> None:
        self.db.execute("DELETE FROM words WHERE rowid IN (SELECT id FROM chunks WHERE path = ?)", [path])
        self.db.execute("DELETE FROM chunks WHERE path = ?", [path])
        self.db.execute("DELETE FROM files WHERE path = ?", [path])

    def _add(self, path: str, signature: int) -> None:
        try:
            lines, problem = notes.source_of(self.notebook, path).lines(self.notebook), None
        except OSError as error:
            lines, problem = [], error.strerror
        self.db.execute("INSERT INTO files VALUES (?, ?, ?)", [path, signature, problem])
        title = Path(path).stem
        for chunk in chunks(lines):
            content = f"{chunk.heading}\n{chunk.text}"
            digest = hashlib.sha256(content.encode()).digest()[:16]
            row = (path, chunk.start_line, chunk.end_line, chunk.heading, chunk.text, digest)
            rowid = self.db.execute("INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
            if self._vocabulary is not None:
                words = self._vocabulary.terms(f"{title}\n{content}")
                self.db.execute("INSERT INTO words (rowid, terms) VALUES (?, ?)", [rowid, words])


def discard(notebook: Notebook) -> None:
    if notebook.index_folder:
        for part in Path(notebook.index_folder).glob(f"{_FILE}*"):
            part.unlink()
