"""Counts an agent's turns as they end."""

from bisect import bisect_left
from collections import Counter

BUCKET_SECONDS = (0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, float("inf"))


class TurnTally:
    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self.buckets = [0] * len(BUCKET_SECONDS)
        self.seconds = 0.0

    def add(self, outcome: str, seconds: float) -> None:
        self.outcomes[outcome] += 1
        self.buckets[bisect_left(BUCKET_SECONDS, seconds)] += 1
        self.seconds += seconds
