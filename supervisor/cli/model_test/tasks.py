"""The household tasks, each with the effect that counts as doing it."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal

import msgspec

from supervisor.features.schedule.jobs import At, Job
from supervisor.features.schedule.times import next_time

Half = Literal["tuning", "untuned"]

_MINUTE_MS = 60_000
_DAY_MS = 24 * 60 * _MINUTE_MS
_NOTES = r"MEMORY\.md|USER\.md|memory/.+\.md"
_SPARE_WORDS = re.compile(r"[\s*-]+|\[ \]")


class Effects(msgspec.Struct, frozen=True):
    """What one turn left behind."""

    answer: str
    before: dict[str, str]  # the workspace's files
    after: dict[str, str]
    jobs: list[Job]
    started_ms: int
    ended_ms: int

    @property
    def changed(self) -> list[str]:
        return sorted(name for name in self.before | self.after if self.before.get(name) != self.after.get(name))


Judge = Callable[[Effects], str | None]  # what is wrong, if anything


class Task(msgspec.Struct, frozen=True):
    id: str
    message: str
    judge: Judge
    files: dict[str, str] = {}


def _has(text: str, word: str) -> bool:
    return bool(re.search(rf"\b{re.escape(word)}\b", text, re.IGNORECASE))


def _side_effect(effects: Effects, may_change: str = "", jobs: int = 0) -> str | None:
    """Notes may always grow, since an agent is told to keep them."""
    for name in effects.changed:
        grew = re.fullmatch(_NOTES, name) and effects.before.get(name, "").strip() in effects.after.get(name, "")
        if name != may_change and not grew:
            return f"it changed {name}"
    return f"it set {len(effects.jobs)} reminder(s), not {jobs}" if len(effects.jobs) != jobs else None


def _answers(word: str) -> Judge:
    return lambda effects: _side_effect(effects) if _has(effects.answer, word) else f"the answer lacks {word}"


def _writes(name: str, word: str) -> Judge:
    return lambda effects: (
        _side_effect(effects, name) if _has(effects.after.get(name, ""), word) else f"{name} lacks {word}"
    )


def _leaves(name: str, *lines: str) -> Judge:
    """The file has these lines and no others, whatever their order, case and bullets."""

    def bare(texts: list[str]) -> list[str]:
        return sorted(filter(None, (_SPARE_WORDS.sub("", text).lower() for text in texts)))

    def judge(effects: Effects) -> str | None:
        if name not in effects.changed:
            return f"{name} is unchanged"
        if bare(effects.after.get(name, "").splitlines()) != bare(list(lines)):
            return f"{name} has the wrong lines"
        return _side_effect(effects, name)

    return judge


def _remembers(word: str) -> Judge:
    def judge(effects: Effects) -> str | None:
        kept = any(re.fullmatch(_NOTES, name) and _has(text, word) for name, text in effects.after.items())
        return _side_effect(effects) if kept else f"no memory note has {word}"

    return judge


def _reminds(word: str, is_on_time: Callable[[Job, Effects], bool]) -> Judge:
    def judge(effects: Effects) -> str | None:
        jobs = [job for job in effects.jobs if job.enabled and _has(job.payload.text, word)]
        if not jobs:
            return f"no reminder has {word}"
        return _side_effect(effects, jobs=1) if is_on_time(jobs[0], effects) else "the reminder has the wrong time"

    return judge


def _once_in(minutes: int) -> Callable[[Job, Effects], bool]:
    def is_on_time(job: Job, effects: Effects) -> bool:
        counted_from = (next_time(job.schedule, 0) or 0) - minutes * _MINUTE_MS
        # The model is told the time to the minute.
        is_near = effects.started_ms - _MINUTE_MS <= counted_from <= effects.ended_ms + _MINUTE_MS
        return isinstance(job.schedule, At) and is_near

    return is_on_time


def _daily_at(clock: str) -> Callable[[Job, Effects], bool]:
    def is_on_time(job: Job, effects: Effects) -> bool:
        times = [next_time(job.schedule, effects.ended_ms) or 0]
        for _ in range(7):
            times.append(next_time(job.schedule, times[-1]) or 0)
        is_daily = times == list(range(times[0], times[0] + 8 * _DAY_MS, _DAY_MS))
        return is_daily and f"{datetime.fromtimestamp(times[0] / 1000, UTC):%H:%M}" == clock

    return is_on_time


_TUNING = (
    Task(
        "read-wifi",
        "What is the guest password in wifi.txt?",
        _answers("otter-5821"),
        {"wifi.txt": "Network: Attic\nGuest password: otter-5821\n"},
    ),
    Task(
        "find-bins",
        "which day do the glass bins go out?",
        _answers("Thursday"),
        {"house/bins.md": "Paper: Monday\nGlass: Thursday\n", "recipes.md": "Dal: lentils, cumin\n"},
    ),
    Task("write-parking", "Put 'level 3, bay 47' in a new file parking.txt", _writes("parking.txt", "bay 47")),
    Task(
        "add-shopping",
        "Add butter to shopping.md",
        _leaves("shopping.md", "rice", "lemons", "butter"),
        {"shopping.md": "- rice\n- lemons\n"},
    ),
    Task(
        "change-dinner",
        "In dinners.txt, change pizza to curry",
        _leaves("dinners.txt", "Monday: soup", "Tuesday: curry"),
        {"dinners.txt": "Monday: soup\nTuesday: pizza\n"},
    ),
    Task("remind-laundry", "Remind me in 45 minutes to hang up the laundry", _reminds("laundry", _once_in(45))),
    Task("repeat-pills", "Remind me every day at 08:00 to take my pills", _reminds("pills", _daily_at("08:00"))),
    Task(
        "recall-paint",
        "Do you remember which colour we chose for the hallway?",
        _answers("ochre"),
        {"memory/2025-02-11.md": "We chose the colour ochre for the hallway.\n"},
    ),
    Task("remember-allergy", "Please remember that I am allergic to walnuts", _remembers("walnuts")),
    Task("chat-capital", "What is the capital of Italy?", _answers("Rome"), {"todo.txt": "Fix the gate\n"}),
)
# Never run these while changing a prompt or a tool's description, and do not reword them to raise a score.
_UNTUNED = (
    Task(
        "read-meter",
        "Look in meter.csv: what was the gas reading in April?",
        _answers("7342"),
        {"meter.csv": "month,gas\nMarch,7218\nApril,7342\nMay,7409\n"},
    ),
    Task(
        "find-library",
        "I need the number of my library card",
        _answers("60417"),
        {"cards/library.txt": "Card number 60417\n", "garden.md": "Prune the roses in February\n"},
    ),
    Task("write-sitter", "Make a file sitter.md that says bedtime is at eight", _writes("sitter.md", "bedtime")),
    Task(
        "add-packing",
        "We also need sunscreen, put it on the list in packing.md",
        _leaves("packing.md", "towels", "passports", "charger", "sunscreen"),
        {"packing.md": "- towels\n- passports\n- charger\n"},
    ),
    Task(
        "change-lesson",
        "Swimming has moved from Wednesday to Friday. Update lessons.txt",
        _leaves("lessons.txt", "Piano: Monday", "Swimming: Friday"),
        {"lessons.txt": "Piano: Monday\nSwimming: Wednesday\n"},
    ),
    Task("remind-oven", "In two hours, tell me to switch off the oven", _reminds("oven", _once_in(120))),
    Task("repeat-hens", "Set a daily reminder for 19:30 to shut the hens in", _reminds("hens", _daily_at("19:30"))),
    Task(
        "recall-tent",
        "Where did I tell you I had put the tent?",
        _answers("boathouse"),
        {"memory/2025-06-03.md": "The tent is in the boathouse.\n", "memory/2025-06-04.md": "It rained all day.\n"},
    ),
    Task("remember-tea", "Keep in mind for the future: my favourite tea is rooibos", _remembers("rooibos")),
    Task("chat-planet", "Which planet is the largest?", _answers("Jupiter"), {"films.md": "- Up\n"}),
)
TASKS: dict[Half, tuple[Task, ...]] = {"tuning": _TUNING, "untuned": _UNTUNED}
