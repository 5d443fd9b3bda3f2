"""Whose a job is, and where unattended work runs and answers, as the household changes."""

from types import SimpleNamespace

import pytest

from supervisor.base.chat_events import Address, Chat
from supervisor.base.envelope import Origin
from supervisor.channels.mailbox.records import Destination
from supervisor.config.accounts.people import People
from supervisor.features.schedule.delivery import last_chat
from supervisor.features.schedule.editing import new_job
from supervisor.features.schedule.jobs import Rights
from supervisor.features.schedule.ownership import belongs_to, is_on_hold, named_conversation, resolve_job

MAIN = "agent:main:main"
KID = {"agentId": "kid", "match": {"channel": "discord", "peer": {"kind": "direct", "id": "9"}}}


@pytest.fixture
def household_of(settings_for):
    def load(owners=("7",), **more):
        config = {
            "channels": {"discord": {"token": "a.b.c", "allowFrom": ["7", "8", "9"]}},
            "commands": {"ownerAllowFrom": [f"discord:{owner}" for owner in owners]},
            "agents": {"list": [{"id": "main"}, {"id": "kid"}]},
            "bindings": [KID],
        }
        household = People(settings_for(config | more)).household
        household.save()
        return household

    return load


def job_of(household, **fields):
    return new_job({"schedule": {"at": "1h"}, "payload": {"text": "x"}, **fields}, household.settings, 0)


def chat(chat_id):
    return Destination("discord", "default", Address(chat_id))


def test_a_job_without_a_principal_is_its_makers_and_needs_them_to_be_an_owner(household_of):
    household = household_of(owners=("7", "8"))
    job = job_of(household, sessionKey=MAIN)
    job.rights = Rights(Origin("discord", "default", "80", sender_id="8", is_owner=True, chat=Chat("80", "direct")))
    context = resolve_job(household, job)
    assert (context.principal.kind, context.session_key) == ("owner", "agent:main:discord:direct:8")
    assert not belongs_to(household, job, household.first_owner.principal) and not is_on_hold(household, job)
    assert is_on_hold(household_of(), job)


@pytest.mark.parametrize(
    ("fields", "runs_as", "kept_by"),
    [
        ({}, "discord:7", "discord:7"),
        ({"sessionKey": "agent:main:discord:direct:8", "sessionTarget": "isolated"}, "discord:8", "discord:8"),
        ({"sessionTarget": "session:agent:main:discord:channel:55"}, "discord:55", "discord:7"),
        ({"agentId": "kid"}, "discord:9", "discord:7"),
        ({"agentId": "kid", "sessionTarget": "isolated", "delivery": {"to": "7"}}, "discord:7", "discord:7"),
    ],
)
def test_a_job_that_no_run_made_goes_by_its_session(household_of, fields, runs_as, kept_by):
    household = household_of()
    job = job_of(household, **fields)
    assert resolve_job(household, job).principal.id == runs_as
    keepers = [person.ids[0] for person in household.everybody if belongs_to(household, job, person.principal)]
    assert keepers == [kept_by]


def test_the_last_chat_is_the_owners_where_a_chats_id_does_not_say_whose_it_is(household_of):
    household = household_of(session={"dmScope": "main"})
    home = named_conversation(household, household.settings.agent(), None)

    def last(routes):
        gateway = SimpleNamespace(household=household)
        return last_chat(SimpleNamespace(gateway=gateway, last_route=lambda _, who=None: routes.get(who)), home)

    assert last({None: chat("80")}) == chat("7")
    assert last({None: chat("80"), "owner": chat("70")}) == chat("70")
    assert last({None: chat("70"), "owner": chat("70")}) == chat("70")


def test_until_there_is_an_owner_a_shared_sessions_heartbeat_has_nobodys_space(household_of):
    household = household_of(owners=(), session={"dmScope": "main"})
    principal = named_conversation(household, household.settings.agent(), None).principal
    assert principal.kind == "guest" and principal.key not in {person.key for person in household.everybody}
