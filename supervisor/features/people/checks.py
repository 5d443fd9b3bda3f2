"""Faults in `clawherd.people` that no single key shows."""

from collections.abc import Iterator

from supervisor.config.people.identities import ids_of_entry
from supervisor.config.problems import Problem, choices, suggestion, warning
from supervisor.config.routing import ids
from supervisor.config.settings import Settings


def check(settings: Settings) -> Iterator[Problem]:
    own = settings.config.clawherd
    names: dict[str, str] = {}
    for name, person in own.people.items():
        path = f"clawherd.people.{name}"
        if not person.ids:
            yield Problem(f"{path}.ids", 'a person needs an id, as in ids: ["telegram:123456789"]')
        for entry in person.ids:
            if problem := _fault_in_id(entry):
                yield Problem(f"{path}.ids", problem)
            for each in ids_of_entry(settings.config, entry):
                if names.setdefault(each, name) != name:
                    yield Problem(f"{path}.ids", f"{each} is also the id of {names[each]}")
        if person.timezone and not _is_time_zone(person.timezone):
            yield Problem(f"{path}.timezone", f"{person.timezone[:60]!r} is not a time zone such as Europe/Berlin")
        others = [other for other in own.people if other != name]
        if person.guardian and person.guardian.lower() not in map(str.lower, others):
            hint = suggestion(person.guardian, others) or choices(person.guardian, others, "other people")
            yield Problem(f"{path}.guardian", f"clawherd.people has nobody called {person.guardian[:60]!r}{hint}")
    for group in own.groups:
        if not ids.split_channel(group)[0]:
            yield warning(f"clawherd.groups.{group}", "names no group: put its channel first, as in telegram:-100123")


def _fault_in_id(entry: str) -> str | None:
    channel, rest = ids.split_channel(entry)
    if not channel:
        return f"{entry[:60]!r} needs its channel, as in telegram:123456789"
    return f"{entry[:60]!r} is not one person's id" if rest in ("", ids.ANY) else None


def _is_time_zone(name: str) -> bool:
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return False
    return True
