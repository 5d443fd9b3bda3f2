"""Cases recorded from OpenClaw 2026.6.11."""

import json
from pathlib import Path

import pytest

DATA = Path(__file__).parent.parent / "data" / "conformance"


def cases(name):
    """The cases of one set, as parameters named after them."""
    lines = (DATA / f"{name}.jsonl").read_bytes().splitlines()
    return [pytest.param(case, id=case["name"]) for case in map(json.loads, lines)]
