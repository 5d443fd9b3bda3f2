"""How one limit on an agent's concurrent work is shared between the people who ask for it."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import TypeVar

T = TypeVar("T")


def admit(limit: int, running: Iterable[Hashable], waiting: Iterable[tuple[Hashable, T]]) -> list[T]:
    """The waiting work that may start now. `running` has the holder of each piece that has started.

    Free places go to whoever holds fewest, and then by the order of `waiting`. While fewer than `limit` holders have
    work running, a further holder may start one piece even with no place free. So nobody waits because one other
    took every place, and fewer than twice `limit` pieces ever run.
    """
    held = Counter(running)
    queue, admitted = list(waiting), []
    while queue:
        position = min(range(len(queue)), key=lambda index: held[queue[index][0]])
        holder, work = queue.pop(position)
        if held.total() >= limit and (held[holder] or len(held) >= limit):
            break
        held[holder] += 1
        admitted.append(work)
    return admitted
