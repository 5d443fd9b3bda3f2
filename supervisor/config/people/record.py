"""What has been settled about the household, so that a later change of the config moves or exposes nothing."""

import logging
from pathlib import Path

import msgspec

from agentproc.shared.disk import replace_file
from supervisor.base.stored import Versioned, load_stored
from supervisor.config.paths import Paths

log = logging.getLogger("routing")

VERSION = 1


class HouseholdRecord(Versioned, rename="camel"):
    """Ids are `channel:id`. No id ever leaves `seen`, and a decision is never made twice."""

    # Every id that has been let in, the earliest first. A person's space is named after their earliest.
    seen: list[str] = []
    # Whose the main session is.
    first_owner: str | None = None
    # Whether they are an owner for having been the only person, which holds until the config names one.
    is_owner_implied: bool = False
    # Owners' ids that shared the main session before there were people. None until that has been looked at.
    linked: list[str] | None = None
    # By agent: somebody other than an owner who had its main session before there were people, and keeps it.
    main_holders: dict[str, str] = {}
    dedicated: dict[str, bool] = {}
    # Agents whose notes were closed to groups before there were people. Their groups have spaces of their own.
    closed_to_groups: list[str] = []
    # Ids that are let in by something other than an account's list, such as being its own user, with those accounts.
    also_admitted: dict[str, list[str]] = {}
    # By the id that somebody last wrote from, such as a phone number: the other one by which they are listed.
    aliases: dict[str, str] = {}
    # One-time notices that have been given.
    told: list[str] = []


def record_file(paths: Paths) -> Path:
    return paths.own / "household.json"


def load_record(paths: Paths) -> HouseholdRecord:
    return load_stored(record_file(paths), HouseholdRecord(VERSION))


def save_record(paths: Paths, record: HouseholdRecord) -> None:
    """A failure, as on a full disk, is logged: the record holds in memory, and is written with its next change."""
    try:
        paths.own.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_file(record_file(paths), msgspec.json.format(msgspec.json.encode(record)) + b"\n")
    except OSError as error:
        log.error("cannot write %s: %s", record_file(paths), error)
