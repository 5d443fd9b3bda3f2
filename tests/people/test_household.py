"""Who is who, and whose the main session is, as a household's config changes."""

import pytest

from supervisor.base.chat_events import Chat
from supervisor.base.envelope import OPERATOR, Origin, TurnOptions
from supervisor.config.accounts.people import People
from supervisor.config.people.access import resolve_access
from supervisor.config.people.conversations import direct_session, holder_of
from supervisor.config.routing.bindings import Inbound
from supervisor.config.routing.keys import Peer
from tests.support.gateway import merged
from tests.support.policy import assert_refused, settings_of

MAIN = "agent:main:main"
PHONE = "+15550100"
KID = {"agentId": "kid", "match": {"channel": "telegram", "peer": {"kind": "direct", "id": "8"}}}


def telegram(*senders, owners=None, **more):
    section = {"botToken": "1:a", "allowFrom": list(senders)} | ({"dmPolicy": "open"} if "*" in senders else {})
    config = {"channels": {"telegram": section}, "agents": {"list": [{"id": "main"}, {"id": "kid"}]}}
    return merged(config | ({"commands": {"ownerAllowFrom": owners}} if owners else {}), more)


def group_binding(agent, group):
    return {"agentId": agent, "match": {"channel": "telegram", "peer": {"kind": "group", "id": group}}}


def with_whatsapp(config, *senders):
    return merged(config, {"channels": {"whatsapp": {"allowFrom": list(senders)}}})


@pytest.fixture
def run_with(tmp_path):
    """The people of a config, after a gateway has run with it."""

    def run(config):
        people = People(settings_of(config, tmp_path))
        people.household.save()
        return people

    return run


def used_before(tmp_path, *agents):
    for agent in agents:
        (folder := tmp_path / f".openclaw/agents/{agent}/sessions").mkdir(parents=True)
        (folder / "sessions.json").write_text("{}")


def session(people, sender, channel="telegram", account=None):
    return people.router.route(Inbound(channel, account, Peer("direct", sender))).session_key


def roles(people, *senders):
    return [people.household.identify("telegram", [sender]).role for sender in senders]


def access(people, sender, agent="main", chat=None):
    chat = chat or Chat(sender, "direct")
    origin = Origin("telegram", "default", chat.id, sender_id=sender, is_group=chat.kind != "direct", chat=chat)
    return resolve_access(people.household, people.settings.agent(agent), "any", origin, TurnOptions())


def test_roles_follow_the_lists(run_with):
    people = run_with(telegram(7, 8, "*", owners=["tg:7"]))
    assert roles(people, "7", "8", "9") == ["owner", "member", "guest"]
    assert [session(people, each) == MAIN for each in "789"] == [True, False, False]


def test_the_only_person_is_the_owner_and_stays_so(run_with):
    assert roles(run_with(telegram(7)), "7") == ["owner"]
    people = run_with(telegram(5, 7))
    assert (roles(people, "5", "7"), session(people, "7")) == (["member", "owner"], MAIN)


def test_nobody_becomes_the_owner_by_being_left_alone(run_with):
    run_with(telegram(7))
    run_with(telegram(7, 8))
    people = run_with(telegram(8))
    assert (roles(people, "8"), people.household.lacks_owner) == (["member"], True)


def test_a_mistyped_id_can_be_corrected(run_with):
    run_with(telegram(77))
    assert session(run_with(telegram(7)), "7") == MAIN


def test_an_owner_who_is_taken_off_the_list_is_one_no_more(run_with):
    run_with(telegram(7, 8, owners=["telegram:7"]))
    assert roles(run_with(telegram(7, 8)), "7", "8") == ["member", "member"]


def test_two_owners_have_two_conversations_and_reordering_them_moves_none(run_with):
    run_with(telegram(7, 8, owners=["telegram:7", "telegram:8"]))
    for owners in (["telegram:8", "telegram:7"], ["telegram:8"]):
        people = run_with(telegram(7, 8, owners=owners))
        assert session(people, "8") == "agent:main:telegram:direct:8"
        assert (session(people, "7") == MAIN) == ("telegram:7" in owners)


def test_two_bots_that_each_admit_one_person_share_nothing(run_with):
    accounts = {"a": {"botToken": "1:a", "allowFrom": [7]}, "b": {"botToken": "2:b", "allowFrom": [8]}}
    people = run_with({"channels": {"telegram": {"accounts": accounts}}})
    assert MAIN not in (session(people, "7", account="a"), session(people, "8", account="b"))
    assert people.household.lacks_owner


def test_an_access_group_can_name_the_owner(run_with):
    groups = {"us": {"type": "message.senders", "members": {"telegram": [8]}}}
    assert roles(run_with(telegram(7, 8, owners=["accessGroup:us"], accessGroups=groups)), "7", "8") == [
        "member",
        "owner",
    ]


@pytest.mark.parametrize("is_upgrade", [True, False])
def test_owners_ids_on_two_networks_are_linked_only_at_an_upgrade(run_with, tmp_path, is_upgrade):
    config = with_whatsapp(telegram(7, 8, owners=["telegram:7", "telegram:8", f"whatsapp:{PHONE}"]), PHONE)
    used_before(tmp_path, *["main"] * is_upgrade)
    run_with(config)
    used_before(tmp_path, *["main"] * (not is_upgrade))
    people = run_with(config)
    assert [session(people, "7") == MAIN, session(people, "8") == MAIN] == [True, False]
    assert (session(people, PHONE, "whatsapp") == MAIN) == is_upgrade


@pytest.mark.parametrize("is_upgrade", [True, False])
def test_a_child_keeps_the_main_session_that_it_had(run_with, tmp_path, is_upgrade):
    used_before(tmp_path, *["kid"] * is_upgrade)
    people = run_with(telegram(7, 8, owners=["telegram:7"], bindings=[KID]))
    key = session(people, "8")
    assert key == ("agent:kid:main" if is_upgrade else "agent:kid:telegram:direct:8")
    opened = resolve_access(people.household, people.settings.agent("kid"), key, OPERATOR, TurnOptions())
    assert opened.principal == access(people, "8", "kid").principal


def test_a_space_stays_with_its_person_through_naming_and_linking(run_with):
    config = with_whatsapp(telegram(7, 8, owners=["telegram:7"]))
    before = access(run_with(config), "8").space
    named = {"clawherd": {"people": {"partner": {"ids": [f"whatsapp:{PHONE}", "telegram:8"]}}}}
    people = run_with(merged(with_whatsapp(config, PHONE), named))
    assert access(people, "8").space == before
    assert people.household.identify("whatsapp", [PHONE]).key == before.holder
    assert run_with(with_whatsapp(config, PHONE)).household.identify("whatsapp", [PHONE]).key != before.holder


def test_each_conversation_has_its_space(run_with):
    shared = {"clawherd": {"groups": {"tg:-1": {"shared": True}}}}
    people = run_with(telegram(7, 8, "*", owners=["telegram:7"], **shared))
    owner, member, guest = (access(people, each).space for each in "789")
    marked, other = (access(people, "7", chat=Chat(each, "group")).space for each in ("-1", "-2"))
    spaces = [owner, member, guest, marked, other]
    assert len({space.root for space in spaces}) == len(spaces)
    assert owner.root == people.settings.agent().spec.workspace.path
    assert [space.is_owners for space in spaces] == [True, False, False, False, False]
    assert [bool(space.shared) for space in spaces] == [True, True, False, True, False]
    for thread in (
        Chat("-1", "group", "4"),
        Chat("55", "channel", parent_id="-1"),
        Chat("-9", "group", former_id="-1"),
    ):
        assert access(people, "8", chat=thread).space == marked


def test_a_new_binding_does_not_change_whether_an_agent_is_dedicated(run_with):
    owners_chat = merged(KID, {"match": {"peer": {"id": "7"}}})
    people = run_with(telegram(7, 8, owners=["telegram:7"], bindings=[KID, owners_chat]))
    people.household.settle_dedicated("kid", from_chat=True)
    people = run_with(telegram(7, 8, owners=["telegram:7"], bindings=[KID]))
    workspace = people.settings.agent("kid").spec.workspace.path
    assert access(people, "8", "kid").space.root != workspace
    chosen = {"clawherd": {"agents": {"kid": {"dedicated": True}}}}
    people = run_with(telegram(7, 8, "*", owners=["telegram:7"], bindings=[KID], **chosen))
    spaces = [access(people, each, "kid").space for each in "89"]
    assert [(space.root, space.is_writable) for space in spaces] == [(workspace, True), (workspace, False)]


@pytest.mark.parametrize("is_upgrade", [True, False])
def test_an_upgrade_opens_no_members_notes_to_a_group(run_with, tmp_path, is_upgrade):
    def works_in_workspace(agent, chat=None, **more):
        people = run_with(telegram(7, 8, owners=["telegram:7"], bindings=bindings, agents=agents, **more))
        return access(people, "8", agent, chat).space.root == people.settings.agent(agent).spec.workspace.path

    agents = {"list": [{"id": "main"}, {"id": "kid"}, {"id": "club"}]}
    bindings = [KID, group_binding("kid", "-1"), group_binding("club", "-2")]
    used_before(tmp_path, *["kid", "club"] * is_upgrade)
    assert works_in_workspace("kid") and works_in_workspace("club", Chat("-2", "group"))
    assert works_in_workspace("kid", Chat("-1", "group")) != is_upgrade
    assert works_in_workspace("kid", Chat("-1", "group"), clawherd={"agents": {"kid": {"dedicated": True}}})


def test_an_agent_that_has_the_owners_workspace_is_not_dedicated(run_with):
    agents = {"list": [{"id": "main", "workspace": "~/ours"}, {"id": "kid", "workspace": "~/ours"}]}
    people = run_with(telegram(7, 8, owners=["telegram:7"], bindings=[KID], agents=agents))
    assert not access(people, "8", "kid").space.root.endswith("/ours")


def test_an_agent_that_was_used_unbound_before_an_upgrade_stays_the_owners(run_with, tmp_path):
    used_before(tmp_path, "kid")
    run_with(telegram(7))
    assert not run_with(telegram(7, 8, bindings=[KID])).household.is_dedicated("kid")


def test_the_phones_own_user_is_the_very_first_person(run_with):
    binding = {"agentId": "kid", "match": {"channel": "whatsapp"}}
    config = {"agents": {"list": [{"id": "main"}, {"id": "kid"}]}, "bindings": [binding]}
    people = run_with(with_whatsapp(config))
    people.household.note_admitted("whatsapp", "default", PHONE, is_self=True)
    assert session(people, PHONE, "whatsapp") == "agent:kid:main"
    household = run_with(with_whatsapp(config, "+15550111")).household
    assert [household.identify("whatsapp", [each]).role for each in (PHONE, "+15550111")] == ["owner", "member"]
    assert not household.is_dedicated("kid")


def test_somebody_who_is_listed_by_a_hidden_id_has_their_conversation(run_with):
    config = with_whatsapp({"commands": {"ownerAllowFrom": ["whatsapp:11@lid"]}}, "11@lid", "22@lid")
    for known_as in ([PHONE, "11@lid"], ["+15550111", "22@lid"]):
        run_with(config).household.note_ids("whatsapp", known_as)
    people = run_with(config)
    household, member = people.household, people.household.person("whatsapp:22@lid")
    assert session(people, PHONE, "whatsapp") == MAIN
    assert direct_session(household, "main", member) == (key := session(people, "+15550111", "whatsapp"))
    assert holder_of(household, "main", key) == member.principal

    # The number has changed hands.
    assert household.identify("whatsapp", [PHONE, "33@lid"]).role == "guest"
    household.note_ids("whatsapp", [PHONE, "33@lid"])
    assert session(people, PHONE, "whatsapp") != MAIN


def test_an_id_keeps_the_case_that_its_list_gives_it(run_with):
    slack = {"botToken": "xoxb-1", "appToken": "xapp-1", "allowFrom": ["U0KID"]}
    binding = merged(KID, {"match": {"channel": "slack", "peer": {"id": "U0KID"}}})
    household = run_with(telegram(7, owners=["tg:7"], bindings=[binding], channels={"slack": slack})).household
    assert household.as_written("slack:u0kid") == "slack:U0KID"
    assert direct_session(household, "kid", household.person("slack:u0kid")) == "agent:kid:slack:direct:u0kid"


@pytest.mark.parametrize(
    ("person", "key"),
    [
        ({}, "ids"),
        ({"ids": ["8"]}, "ids"),
        ({"ids": ["telegram:*"]}, "ids"),
        ({"ids": ["tg:7"]}, "ids"),
        ({"ids": ["tg:8"], "role": "admin"}, "role"),
        ({"ids": ["tg:8"], "timezone": "Mars/Olympus"}, "timezone"),
        ({"ids": ["tg:8"], "guardian": "nobody"}, "guardian"),
    ],
)
def test_a_faulty_person_is_refused(person, key):
    people = {"parent": {"ids": ["telegram:7"]}, "child": person}
    assert_refused({"clawherd": {"people": people}}, [f"clawherd.people.child.{key}"])
