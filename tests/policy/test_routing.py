import pytest

from supervisor.config.accounts.people import router_for
from supervisor.config.routing import ids
from supervisor.config.routing.bindings import Inbound
from supervisor.config.routing.keys import Peer
from tests.support.policy import settings_of

MAIN = "agent:main:main"
AGENTS = {"agents": {"list": [{"id": "main"}, {"id": "kid"}]}}


def binding(channel, peer_id, agent="kid"):
    return {"agentId": agent, "match": {"channel": channel, "peer": {"kind": "direct", "id": peer_id}}}


def key_of(sender, config=None, channel="telegram"):
    router = router_for(settings_of(AGENTS | (config or {})))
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
    who = {"config": {"commands": {"ownerAllowFrom": ["tg:7"]}}}
    assert key_of("7", **who) == MAIN
    assert key_of("8", **who) == "agent:main:telegram:direct:8"
    assert key_of("7", channel="discord", **who) == "agent:main:discord:direct:7"


def test_a_thread_has_its_own_session():
    route = router_for(settings_of({})).route(Inbound("matrix", peer=Peer("channel", "!Ab:x.org"), thread_id="$Cd"))
    assert route.session_key == "agent:main:matrix:channel:!Ab:x.org:thread:$Cd"
