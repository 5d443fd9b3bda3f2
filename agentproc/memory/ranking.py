"""The best passages for a query, by its words and, where there are embeddings, by its meaning."""

import heapq

from agentproc.memory import vectors
from agentproc.memory.index import Index
from agentproc.memory.terms import query_terms
from agentproc.protocol.memory import Hit, SearchMemory

_CANDIDATES = 100
_MAX_TERMS = 200


def search(index: Index, request: SearchMemory) -> list[Hit]:
    """Each kind of score is a share of the best one's, since neither has a scale that holds from query to query."""
    scores = _by_words(index, request.query)
    if request.vector and (meaning := _by_meaning(index, request.vector, list(scores))):
        weight = request.vector_weight
        scores = {
            # A passage that waits for its embedding goes by its words alone.
            chunk: weight * meaning.get(chunk, scores.get(chunk, 0)) + (1 - weight) * scores.get(chunk, 0)
            for chunk in (*scores, *meaning)
        }
    best = heapq.nlargest(request.limit, scores, key=scores.__getitem__)
    return [_hit(index, chunk, scores[chunk]) for chunk in best]


def _hit(index: Index, chunk: int, score: float) -> Hit:
    query = "SELECT path, start_line, end_line, text FROM chunks WHERE id = ?"
    path, start, end, text = index.db.execute(query, [chunk]).fetchone()
    return Hit(path, start, end, round(score, 3), text)


def _by_words(index: Index, query: str) -> dict[int, float]:
    if not (terms := query_terms(query)[:_MAX_TERMS]):
        return {}
    rows = index.db.execute(
        "SELECT rowid, rank FROM words WHERE words MATCH ? ORDER BY rank LIMIT ?",
        [" OR ".join(f'"{term}"' for term in terms), _CANDIDATES],
    ).fetchall()
    return {chunk: rank / rows[0][1] for chunk, rank in rows}


def _by_meaning(index: Index, vector: list[float], also: list[int]) -> dict[int, float]:
    cosines = vectors.similarities(index.db, index.notebook.embedder, vector, also)
    low, high = min(cosines.values(), default=0), max(cosines.values(), default=0)
    return {chunk: (cosine - low) / (high - low) if high > low else 1 for chunk, cosine in cosines.items()}
