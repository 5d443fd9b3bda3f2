import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from supervisor.base.envelope import OPERATOR, Origin
from supervisor.config.policy import catalog
from supervisor.config.policy.tools import Removal, decide_tools
from tests.support.policy import UNIVERSE, settings_of

MAIN = "agent:main:main"
SUBAGENT = "agent:main:subagent:1"


def decide(config, key=MAIN, available=UNIVERSE, **options):
    loaded = settings_of(config)
    return decide_tools(loaded, loaded.agent(), key, "acme/swift-1", available, **options)


def agent_with(tools, **entry):
    return {"agents": {"list": [{"id": "main", "tools": tools, **entry}]}}


SANDBOXED = {"sandbox": {"mode": "all"}}
NO_EXEC = {"deny": ["exec"]}


@pytest.mark.parametrize(
    ("config", "name", "key"),
    [
        ({"tools": {"profile": "minimal"}}, "profile", "tools.profile"),
        (
            {"tools": {"byProvider": {"Acme": {"profile": "minimal"}}}},
            "provider profile",
            "tools.byProvider.Acme.profile",
        ),
        ({"tools": {"allow": ["read"]}}, "global", "tools.allow"),
        ({"tools": {"byProvider": {"acme/swift-1": NO_EXEC}}}, "provider", "tools.byProvider.acme/swift-1.deny"),
        (agent_with(NO_EXEC), "agent", "agents.list.0.tools.deny"),
        (agent_with({"byProvider": {"acme": NO_EXEC}}), "agent provider", "agents.list.0.tools.byProvider.acme.deny"),
        (agent_with({"sandbox": {"tools": NO_EXEC}}, **SANDBOXED), "sandbox", "agents.list.0.tools.sandbox.tools.deny"),
        ({"tools": {"subagents": {"tools": NO_EXEC}}}, "subagent", "tools.subagents.tools.deny"),
    ],
)
def test_a_removal_names_its_filter_and_key(config, name, key):
    assert decide(config, SUBAGENT).removed["exec"] == Removal(name, key)


def test_an_allow_list_waits_for_its_tool_to_exist():
    config = {"tools": {"allow": ["query_db"]}}
    assert "tools.allow (query_db)" in decide(config).abort
    assert decide(config, available=[*UNIVERSE, "query_db"]).allowed == ("query_db",)


def test_lists_that_cancel_out_are_both_named():
    abort = decide({"tools": {"profile": "minimal"}} | agent_with({"allow": ["read"]})).abort
    assert "agents.list.0.tools.allow" in abort
    assert "tools.profile" in abort


@pytest.mark.parametrize(
    ("cross_context", "expected"),
    [
        ({"allowWithinProvider": False, "allowAcrossProviders": False}, ("message", "read")),
        ({"allowWithinProvider": False, "allowAcrossProviders": True}, ("read",)),
        ({}, ("read",)),
    ],
)
def test_message_passes_the_sandbox_only_when_held_to_its_chat(cross_context, expected):
    config = agent_with({"allow": ["read", "message"], "message": {"crossContext": cross_context}}, **SANDBOXED)
    assert decide(config).allowed == expected
    assert decide(config | {"tools": {"sandbox": {"tools": {"allow": ["read"]}}}}).allowed == ("read",)


def test_mcp_tools_are_plugin_tools():
    available = ["read", "files__list", "other"]
    assert decide({"tools": {"profile": "coding"}}, available=available).allowed == ("read", "files__list")
    assert decide({"tools": {"deny": ["bundle-mcp"]}}, available=available).allowed == ("read", "other")
    assert decide({"tools": {"deny": ["group:plugins"]}}, available=available).allowed == ("read",)
    assert decide(agent_with({}, **SANDBOXED), available=available).allowed == ("read",)


def test_only_an_owner_has_cron_and_gateway():
    assert set(decide({}, origin=Origin("telegram", sender_id="7")).removed) == {"cron", "gateway", "nodes"}


def test_a_subagent_spawns_only_above_the_deepest_level():
    config = {"agents": {"defaults": {"subagents": {"maxSpawnDepth": 2}}}}
    assert "sessions_spawn" in decide(config, SUBAGENT).allowed
    assert "sessions_spawn" in decide(config, SUBAGENT, depth=2).removed


@pytest.mark.parametrize(
    ("origin", "tool"),
    [
        (Origin("telegram", sender_id="7", sender_username="kai"), "read"),
        (Origin("discord", sender_id="7"), "edit"),
        (Origin("whatsapp", sender_id="15550100@s.whatsapp.net"), "write"),
        (Origin("telegram", sender_id="8", sender_username="KAI"), "exec"),
        (Origin("telegram", sender_id="9", sender_name="7"), "image"),
    ],
)
def test_the_most_exact_sender_entry_applies(origin, tool):
    entries = {"*": "image", "username:@kai": "exec", "e164:+1 555-0100": "write", "id:7": "edit"}
    entries["channel:telegram:7"] = "read"
    config = {"tools": {"toolsBySender": {key: {"deny": [name]} for key, name in entries.items()}}}
    assert [name for name, by in decide(config, origin=origin).removed.items() if by.filter == "sender"] == [tool]


GROUPS = {
    "*": {"tools": {"deny": ["edit"]}},
    "-100": {"tools": NO_EXEC, "toolsBySender": {"id:7": {"deny": ["write"]}}},
    "-200": {"requireMention": False},
}


@pytest.mark.parametrize(
    ("group", "origin", "tool"),
    [
        ("-100", Origin("telegram", "home", "-100", sender_id="8", is_group=True), "exec"),
        ("-100", Origin("telegram", "home", "-100", sender_id="7", is_group=True), "write"),
        ("-200", Origin("telegram", "home", "-200", sender_id="7", is_group=True), "edit"),
        ("-100:topic:4", OPERATOR, "exec"),
    ],
)
def test_a_group_has_its_own_lists(group, origin, tool):
    config = {"channels": {"telegram": {"accounts": {"home": {"botToken": "1:abc", "groups": GROUPS}}}}}
    removed = decide(config, f"agent:main:telegram:group:{group}", origin=origin).removed
    assert [name for name, by in removed.items() if by.filter == "chat"] == [tool]
    assert removed[tool].key.startswith("channels.telegram.accounts.home.groups.")


def test_a_channel_tool_beside_the_messaging_profile_adds_to_it():
    config = agent_with({"profile": "messaging", "allow": ["telegram"]})
    assert "channels.telegram is not configured" in decide(config).abort
    config["channels"] = {"telegram": {"botToken": "1:abc"}}
    assert decide(config, available=["exec", "message", "telegram"]).allowed == ("message", "telegram")


names = st.sampled_from([*UNIVERSE, *catalog.GROUPS, "group:plugins", "*", "web_*", "*s", "BASH", "query_db"])
lists = st.fixed_dictionaries({}, optional={"deny": st.lists(names, max_size=3)}).flatmap(
    lambda deny: st.dictionaries(st.sampled_from(["allow", "alsoAllow"]), st.lists(names, max_size=8), max_size=1).map(
        lambda allow: allow | deny
    )
)
PLACES = ["global", "provider", "agent", "agent provider", "sandbox", "subagent"]


def config_of(places, profile, mode):
    tools = places["global"] | {
        "profile": profile,
        "byProvider": {"acme": places["provider"]},
        "sandbox": {"tools": places["sandbox"]},
        "subagents": {"tools": places["subagent"]},
    }
    own = places["agent"] | {"byProvider": {"acme": places["agent provider"]}}
    return {"tools": tools} | agent_with(own, sandbox={"mode": mode})


@settings(max_examples=200)
@given(
    places=st.fixed_dictionaries(dict.fromkeys(PLACES, lists)),
    profile=st.sampled_from(list(catalog.PROFILES)),
    mode=st.sampled_from(["off", "all"]),
    key=st.sampled_from([MAIN, SUBAGENT]),
    place=st.sampled_from(PLACES),
    name=names,
)
def test_adding_a_deny_never_adds_a_tool(places, profile, mode, key, place, name):
    # A first `deny` of the sandbox replaces its built-in one, so that is the list to add to.
    places["sandbox"].setdefault("deny", list(catalog.SANDBOX_DENY))
    stricter = copy.deepcopy(places)
    stricter[place].setdefault("deny", []).append(name)
    before, after = (decide(config_of(each, profile, mode), key).allowed for each in (places, stricter))
    assert set(after) <= set(before)
    if place not in ("sandbox", "subagent"):
        assert name not in after
