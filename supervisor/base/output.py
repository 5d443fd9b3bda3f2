"""Printing for people and for scripts."""

import argparse
import re
from collections.abc import Iterable, Sequence

import msgspec

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def print_json(value: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(value, enc_hook=str)).decode())


def printable(text: str) -> str:
    """Text from a model or a chat, without the control characters that would command the terminal."""
    return _CONTROL_CHARACTERS.sub("", text)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[heading.upper() for heading in headings]]
    lines += [["-" if cell is None else printable(" ".join(str(cell).split("\n"))) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
