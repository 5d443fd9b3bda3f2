"""Cases recorded from OpenClaw 2026.6.11."""

import json
from pathlib import Path

import pytest

DATA = Path(__file__).parent.parent / "data" / "conformance"


def _read(name):
    return map(json.loads, (DATA / f"{name}.jsonl").read_bytes().splitlines())


def cases(name):
    """The cases of one set, as parameters named after them."""
    return [pytest.param(case, id=case["name"]) for case in _read(name)]


def recorded(name, case_name):
    return next(case for case in _read(name) if case["name"] == case_name)
