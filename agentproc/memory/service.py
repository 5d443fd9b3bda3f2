"""Answers a memory request. It blocks."""

import logging
import sqlite3
from contextlib import closing

from agentproc.memory import notes
from agentproc.memory.index import Index, discard
from agentproc.memory.ranking import search
from agentproc.protocol.frames import CallFailed
from agentproc.protocol.memory import ExchangeVectors, IndexMemory, MemoryRequest, ReadMemory, SearchMemory
from agentproc.shared.sqlite import READ_ERRORS, is_passing

log = logging.getLogger(__name__)


def answer(request: MemoryRequest) -> object:
    if isinstance(request, ReadMemory):
        return notes.excerpt(request)
    try:
        if isinstance(request, IndexMemory) and request.rebuild:
            discard(request.notebook)
        try:
            return _from_index(request)
        except READ_ERRORS as error:  # It is damaged or of another version, or its vectors are of another size.
            if is_passing(error):
                raise
            log.warning("rebuilding the memory index: %s", error)
            discard(request.notebook)
            return _from_index(request)
    except (sqlite3.Error, OSError) as error:
        raise CallFailed(f"the memory index in {request.notebook.index_folder} cannot be written: {error}") from None


def _from_index(request: SearchMemory | IndexMemory | ExchangeVectors) -> object:
    searchable = bool(request.notebook.index_folder) or isinstance(request, SearchMemory)
    with closing(Index(request.notebook, searchable=searchable)) as index:
        if isinstance(request, ExchangeVectors) and request.vectors:
            index.add_vectors(request.vectors)
        else:
            index.refresh()
        if isinstance(request, ExchangeVectors):
            return index.unembedded(request.wanted)
        return search(index, request) if isinstance(request, SearchMemory) else index.state()
