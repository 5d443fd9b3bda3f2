"""Durations as people write them: `500ms`, `1.5h`, `1h30m`."""

import re

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,9})?"
_PART = rf"({_NUMBER}) ?(ms|s|m|h|d) ?"


def parse_duration(text: str, bare_unit: str = "m") -> float | None:
    """In seconds, or `None` if it is not a duration. A number alone counts `bare_unit`."""
    text = text.strip().lower()
    if re.fullmatch(_NUMBER, text):
        text += bare_unit
    if not re.fullmatch(f"(?:{_PART})+", text):
        return None
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, text))
