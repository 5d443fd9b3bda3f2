"""How one limit on an agent's concurrent work is shared between the people who ask for it."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Share(NamedTuple):
    agent_id: str
    holder: str | None  # the key of a person or a group; None for work that nobody's run made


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


def admit_by_agent(limit: int, running: Iterable[Share], waiting: Iterable[tuple[Share, T]]) -> list[T]:
    """As `admit`, where each agent has the whole limit to itself."""
    held: dict[str, list[Share]] = defaultdict(list)
    queues: dict[str, list[tuple[Share, T]]] = defaultdict(list)
    for share in running:
        held[share.agent_id].append(share)
    for share, work in waiting:
        queues[share.agent_id].append((share, work))
    return [work for agent_id, queue in queues.items() for work in admit(limit, held[agent_id], queue)]
