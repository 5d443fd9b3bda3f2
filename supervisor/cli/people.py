"""What the commands that let people in, change them and remove them have in common."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from supervisor.base.envelope import Origin
from supervisor.base.errors import UserError
from supervisor.base.output import printable
from supervisor.config.accounts.pairing import Pairing
from supervisor.config.accounts.people import People, may_still_be_heard
from supervisor.config.accounts.settings import find_account
from supervisor.config.editing.editor import editing
from supervisor.config.editing.people import PeopleEditor, find_person, person_with, typed_id
from supervisor.config.features.schedule_paths import store_file
from supervisor.config.loading.loader import inspect_settings
from supervisor.config.paths import Paths
from supervisor.config.people.household import Household, HouseholdMember
from supervisor.config.people.identities import full_id
from supervisor.config.people.notices import COMMON_FILES, HOW_TO_NAME_OWNER
from supervisor.config.routing import ids
from supervisor.config.settings import Settings
from supervisor.gateway.control.client import NotRunning, call_gateway
from supervisor.gateway.control.requests import Reload


def current_household(paths: Paths | None = None) -> Household:
    return People(inspect_settings(paths)).household


@contextmanager
def changing_people() -> Iterator[tuple[PeopleEditor, Household]]:
    """An editor, and the household as it was. On leaving, the config is checked and saved, and is live."""
    paths = Paths.find()
    with editing(paths) as draft:
        household = People(draft.settings()).household
        before = draft.texts()
        yield PeopleEditor(draft, household), household
        draft.settings()
        household.save()
        if draft.texts() != before:
            draft.save()
    make_live(paths)


def make_live(paths: Paths) -> None:
    with suppress(NotRunning):
        call_gateway(paths, Reload())


def let_in(editor: PeopleEditor, household: Household, written_id: str, account_id: str | None) -> None:
    """Have an account take their direct messages, unless one does. It is written down as a pairing would be."""
    channel, _, sender = written_id.partition(":")
    editor.unblock(person_with(household, written_id))
    if household.is_listed(channel, sender) and not account_id:
        return
    account = find_account(household.settings, channel, account_id)
    if account.dm_policy == "allowlist":
        key = "dm.allowFrom" if account.config.allow_from is None and account.allow_list else "allowFrom"
        editor.admit(written_id, tuple(account.key_of(key).split(".")))


def pair(settings: Settings, written_id: str, account_id: str | None) -> None:
    """The other half of `let_in`, for after the config is live, so that their first message already has their role."""
    channel, _, sender = written_id.partition(":")
    account = find_account(settings, channel, account_id)
    if account.dm_policy == "pairing" and (account_id or not People(settings).household.is_listed(channel, sender)):
        Pairing(settings.paths, channel).admit(account.id, sender)


def find_heard(household: Household, typed: str) -> HouseholdMember:
    """As `find_person`, or by their id a guest whom only `*` or a group lets in."""
    try:
        return find_person(household, typed)
    except UserError:
        guest = person_with(household, typed_id(household, typed)) if ids.split_channel(typed)[0] else None
        if guest and not household.is_blocked(guest) and may_still_be_heard(household.settings, guest.ids):
            return guest
        raise


def describe(household: Household, person: HouseholdMember) -> dict[str, Any]:
    """For `--json`."""
    return {
        "name": person.name,
        "role": person.role,
        "ids": [household.as_written(each) for each in person.ids],
        "mainSession": person.key == household.first_owner.key,
        "admitted": household.is_admitted(person),
        "timezone": person.config.timezone,
        "guardian": person.config.guardian,
        "spaces": spaces_of(household.settings, person),
    }


def spaces_of(settings: Settings, person: HouseholdMember) -> dict[str, str]:
    """The folders that they have so far, by agent."""
    folders = {name: settings.paths.spaces(name) / person.key for name in settings.agents}
    return {name: str(folder) for name, folder in folders.items() if folder.is_dir()}


def join_spaces(settings: Settings, person: HouseholdMember, before: list[HouseholdMember]) -> list[str]:
    """Move the files that their other ids had into their space, each id's as a folder. Returns those folders."""
    moved = []
    for former in before if person.role != "owner" else ():
        for agent_id, folder in spaces_of(settings, former).items() if former.key != person.key else ():
            files = settings.paths.spaces(agent_id) / person.key / "files"
            if (source := Path(folder, "files")).is_dir() and not (target := files / former.key).exists():
                files.mkdir(0o700, parents=True, exist_ok=True)
                moved.append(str(source.rename(target)))
    return moved


def jobs_of(settings: Settings, person: HouseholdMember) -> list[str]:
    """The ids of the jobs that they made in their direct chats."""
    from supervisor.features.schedule.store import open_store

    def is_theirs(origin: Origin) -> bool:
        return bool(
            origin.sender_id and not origin.is_group and full_id(origin.channel, origin.sender_id) in person.ids
        )

    if not store_file(settings.paths).exists():
        return []
    with open_store(settings) as store:
        return [job.id for job in store.all() if is_theirs(job.rights.origin)]


def warn_of_common_files(household: Household) -> None:
    """Once, when the first person joins an owner."""
    if len(household.everybody) > 1 and household.tell_once("common-files"):
        print(f"Note: {COMMON_FILES}", file=sys.stderr)
    household.save()


def ask_for_owner(paths: Paths, *, may_ask: bool) -> None:
    """Where several ids are let in and none is the owner's, ask which are. Without a terminal, say how to tell."""
    household = current_household(paths)
    if not household.lacks_owner:
        return
    people = household.everybody
    print("These people can write to your agents, and none is named as the owner:", file=sys.stderr)
    for number, person in enumerate(people, 1):
        print(printable(f"  {number}. {', '.join(filter(None, (person.name, *person.ids)))}"), file=sys.stderr)
    if not (chosen := _ask_which(people) if may_ask else []):
        print(f"No chat uses the workspace's notes until you run {HOW_TO_NAME_OWNER}.", file=sys.stderr)
        return
    first, *others = chosen
    with changing_people() as (editor, household):
        for person in chosen:
            editor.set_role(person, "owner")
        if unnamed := [other for other in others if not other.name]:
            entry = editor.entry_of(first, first.name or "owner")
            for other in unnamed:
                editor.link(entry, "owner", other)


def _ask_which(people: list[HouseholdMember]) -> list[HouseholdMember]:
    numbered = {str(number): person for number, person in enumerate(people, 1)}
    while True:
        print("Which are your own? Give their numbers, or press Enter to decide later: ", end="", file=sys.stderr)
        sys.stderr.flush()
        words = dict.fromkeys(sys.stdin.readline().replace(",", " ").split())
        if words.keys() <= numbered.keys():
            return [numbered[word] for word in words]
        print(f"Give numbers from 1 to {len(people)}.", file=sys.stderr)


def require_another_owner(household: Household, person: HouseholdMember, *, forced: bool) -> None:
    if [owner.key for owner in household.owners] == [person.key] and not forced:
        raise UserError(f"{person.label} is the only owner; make somebody else an owner first, or pass --force")
