import pytest

from supervisor.config.routing import ids
from supervisor.config.routing.bindings import Inbound
from supervisor.config.routing.keys import Peer
from supervisor.config.routing.router import Router
from tests.support.policy import settings_of

MAIN = "agent:main:main"
AGENTS = {"agents": {"list": [{"id": "main"}, {"id": "kid"}]}}


def binding(channel, peer_id, agent="kid"):
    return {"agentId": agent, "match": {"channel": channel, "peer": {"kind": "direct", "id": peer_id}}}


def key_of(sender, config=None, channel="telegram", **who):
    router = Router(settings_of(AGENTS | (config or {})), **who)
    return router.route(Inbound(channel, peer=Peer("direct", sender))).session_key


SPELLINGS = [
    "+4915550100",
    "4915550100",
    "0049 155 50100",
    "+49 (0)155/501-00",
    "+49.155.50100",
    "whatsapp:+49 155 50100",
    "4915550100@s.whatsapp.net",
    "4915550100:12@s.whatsapp.net",
    "\u202a+49\u00a0155\u201150100\u202c",
    "＋４９１５５５０１００",
    "+٤٩١٥٥٥٠١٠٠",
]


@pytest.mark.parametrize("typed", SPELLINGS)
def test_a_phone_number_matches_however_it_is_typed(typed):
    config = {"bindings": [binding("whatsapp", typed)]}
    assert key_of("+4915550100", config, "whatsapp") == "agent:kid:whatsapp:direct:+4915550100"
    assert ids.names_person([typed], "whatsapp", "4915550100@s.whatsapp.net")


@pytest.mark.parametrize("entry", ["*", "", "whatsapp:7", "77", "-7", "+7"])
def test_an_entry_names_nobody_else(entry):
    assert not ids.names_person([entry], "telegram", "7")


def test_a_hidden_whatsapp_id_is_not_a_phone_number():
    assert not ids.names_person(["+4915550100"], "whatsapp", "4915550100@lid")


def test_the_main_session_is_the_owners_alone():
    who = {"config": {"commands": {"ownerAllowFrom": ["tg:7"]}}, "admitted": {("telegram", "default"): ["7", "8"]}}
    assert key_of("7", **who) == MAIN
    assert key_of("8", **who) == "agent:main:telegram:direct:8"
    assert key_of("7", channel="discord", **who) == "agent:main:discord:direct:7"


@pytest.mark.parametrize(
    ("owners", "senders", "has_main"),
    [([], [7], True), ([], [7, 8], False), ([], [7, "*"], False), (["whatsapp:+15550100"], [7], False)],
)
def test_without_owners_an_accounts_only_sender_has_it(owners, senders, has_main):
    admitted = {("telegram", "default"): senders, ("whatsapp", "default"): ["+15550100"]}
    assert (key_of("7", owners=owners, admitted=admitted) == MAIN) == has_main


@pytest.mark.parametrize(
    ("bindings", "senders", "has_main"),
    [
        ([binding("telegram", "8")], [7, 8], True),
        ([binding("telegram", "8")], ["*"], True),
        ([binding("telegram", "8"), binding("telegram", "9")], [7, 8], True),
        ([binding("telegram", "8"), binding("telegram", "9")], ["*"], False),
        ([binding("telegram", "*")], [7, 8], False),
        ([binding("telegram", "*")], ["*"], False),
    ],
)
def test_the_only_sender_who_can_reach_an_agent_has_it(bindings, senders, has_main):
    key = key_of("8", {"bindings": bindings}, owners=["telegram:7"], admitted={("telegram", "default"): senders})
    assert key == ("agent:kid:main" if has_main else "agent:kid:telegram:direct:8")


def test_linked_ids_count_as_one_sender():
    config = {"bindings": [binding("telegram", "8"), binding("whatsapp", "+15550100")]}
    who = {"owners": ["7"], "admitted": {("telegram", "default"): [7, 8], ("whatsapp", "default"): ["+15550100"]}}
    assert key_of("8", config, **who) == "agent:kid:telegram:direct:8"
    links = {"session": {"identityLinks": {"kai": ["telegram:8", "whatsapp:+1 555 0100"]}}}
    assert key_of("8", config | links, **who) == "agent:kid:main"


def test_a_thread_has_its_own_session():
    route = Router(settings_of({})).route(Inbound("matrix", peer=Peer("channel", "!Ab:x.org"), thread_id="$Cd"))
    assert route.session_key == "agent:main:matrix:channel:!Ab:x.org:thread:$Cd"
