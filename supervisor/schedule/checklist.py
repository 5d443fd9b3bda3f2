"""What HEARTBEAT.md asks for."""

import re
import textwrap

import msgspec

from supervisor.durations import parse_duration

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_SAYS_NOTHING = re.compile(r"(#+(\s.*)?|(```|~~~)[\w-]*|[-*+]\s*(\[[ xX]?\])?|[-*_]{3,})?")
_TASKS = re.compile(r"^tasks:[ \t]*\n((?:(?:[ \t].*|- name:.*|)(?:\n|\Z))*)", re.MULTILINE)


class Task(msgspec.Struct, frozen=True):
    name: str
    interval_ms: int
    prompt: str


class Checklist(msgspec.Struct, frozen=True):
    text: str  # without the tasks; empty if it holds only headings, comments and empty items
    tasks: list[Task]


def read_checklist(content: bytes) -> Checklist:
    text = _COMMENT.sub("", content.decode("utf-8-sig", "replace").replace("\r\n", "\n"))
    block = _TASKS.search(text)
    tasks = _tasks(block[1]) if block else None
    if block and tasks is not None:
        text = text[: block.start()] + text[block.end() :]
    is_empty = all(_SAYS_NOTHING.fullmatch(line.strip()) for line in text.splitlines())
    return Checklist("" if is_empty else text.strip(), tasks or [])


def _tasks(block: str) -> list[Task] | None:
    """None for a block that is not well formed, which then reaches the model as it is."""
    import yaml

    try:
        entries = yaml.load(textwrap.dedent(block), yaml.BaseLoader) or []
        return [Task(each["name"].strip(), _interval_ms(each["interval"]), each["prompt"].strip()) for each in entries]
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError, RecursionError):
        return None


def _interval_ms(written: str) -> int:
    if (seconds := parse_duration(written)) is None:
        raise ValueError(written)
    return round(seconds * 1000)
