"""Nearest embeddings without NumPy, which would double an agent's memory.

Comparing only the signs of two vectors is one XOR, and finds the few that are worth comparing in full.
"""

import heapq
import math
import operator
import sqlite3
import struct

_SHORTLIST = 400


def pack(vector: list[float]) -> bytes:
    """At unit length, in half precision."""
    length = math.hypot(*vector) or 1
    return struct.pack(f"<{len(vector)}e", *(value / length for value in vector))


def signs(vector: list[float]) -> bytes:
    return int("".join("01"[value > 0] for value in vector), 2).to_bytes((len(vector) + 7) // 8)


def similarities(db: sqlite3.Connection, embedder: str, query: list[float], also: list[int]) -> dict[int, float]:
    """The cosine of `query` with the nearest chunks and with those in `also`, by their id."""
    wanted, length = int.from_bytes(signs(query)), math.hypot(*query) or 1
    embedded = "FROM chunks JOIN vectors USING (digest) WHERE embedder = ?"
    sketches = db.execute(f"SELECT id, signs {embedded}", [embedder])
    near = heapq.nsmallest(_SHORTLIST, sketches, key=lambda row: (int.from_bytes(row[1]) ^ wanted).bit_count())
    layout = struct.Struct(f"<{len(query)}e")
    return {
        chunk: sum(map(operator.mul, query, layout.unpack(packed))) / length
        for chunk in {*also, *(chunk for chunk, _ in near)}
        for (packed,) in db.execute(f"SELECT vector {embedded} AND id = ?", [embedder, chunk])
    }
