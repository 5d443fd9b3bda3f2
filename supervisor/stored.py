"""Reading the supervisor's own small JSON files."""

import logging
from pathlib import Path
from typing import TypeVar

import msgspec

from supervisor.errors import UserError

log = logging.getLogger("gateway")


class Versioned(msgspec.Struct):
    version: int


StoredT = TypeVar("StoredT", bound=Versioned)


def load_stored(path: Path, empty: StoredT) -> StoredT:
    """`empty` stands in for a file that is missing, or damaged and so set aside. A newer one raises `UserError`."""
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=type(empty))
    except FileNotFoundError:
        return empty
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        log.warning("set aside %s: %s", path.replace(f"{path}.damaged"), error)
        return empty
    if stored.version > empty.version:
        raise UserError(f"{path} was written by a newer clawherd; upgrade, or move that file away")
    return stored
