"""An agent's notes, which only its own process reads and indexes."""

from typing import Any

import msgspec

from agentproc.protocol.frames import Request


class Notebook(msgspec.Struct, frozen=True):
    """Where the notes and their index are."""

    workspace: str  # the root of a space
    extra_paths: tuple[str, ...] = ()  # absolute
    index_folder: str | None = None  # None keeps the index in memory, for one request
    embedder: str = ""  # names the model whose vectors the index holds
    closed: tuple[str, ...] = ()  # real paths that are left out of any folder of notes that holds them
    no_hard_links: bool = False


class Hit(msgspec.Struct, rename="camel"):
    path: str
    start_line: int
    end_line: int
    score: float
    snippet: str


class SearchMemory(Request[None, list[Hit]]):
    notebook: Notebook
    query: str
    limit: int
    vector: list[float] | None = None  # the query's embedding
    vector_weight: float = 0.5


class Excerpt(msgspec.Struct, rename="camel", omit_defaults=True):
    path: str
    text: str
    next_from: int | None = None  # the first line left out


class ReadMemory(Request[None, Excerpt]):
    notebook: Notebook
    path: str
    first_line: int
    lines: int


class IndexState(msgspec.Struct, rename="camel"):
    files: int
    chunks: int
    embedded: int
    skipped: list[str]  # each file that could not be read, and why


class IndexMemory(Request[None, IndexState]):
    notebook: Notebook
    rebuild: bool = False


class ExchangeVectors(Request[None, dict[bytes, str]]):
    """Store embeddings by their text's digest, and answer with up to `wanted` texts that still have none."""

    notebook: Notebook
    vectors: dict[bytes, list[float]]
    wanted: int


MemoryRequest = SearchMemory | ReadMemory | IndexMemory | ExchangeVectors
MEMORY_REQUESTS: tuple[Any, ...] = (SearchMemory, ReadMemory, IndexMemory, ExchangeVectors)
