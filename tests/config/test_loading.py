import os
from typing import get_args, get_origin

import hypothesis
import msgspec
import pytest
from hypothesis import HealthCheck, given
from hypothesis import strategies as st

from agentproc.protocol.sessions import ResetPolicy
from supervisor.config.file.sources import MAX_BYTES
from supervisor.config.loading.accepted import load_accepted, remember_accepted
from supervisor.config.loading.loader import load_settings, settings_from
from supervisor.config.paths import Paths
from supervisor.config.problems import ConfigError
from supervisor.config.resets import reset_policy
from supervisor.config.schema.base import Section
from supervisor.config.schema.root import Config


def workspaces(settings):
    home = settings.paths.home
    return {agent.id: os.path.relpath(agent.spec.workspace.path, home) for agent in settings.agents.values()}


def warnings(settings):
    return {problem.path: problem.message for problem in settings.warnings}


def test_a_file_as_people_save_it_reads_like_a_clean_one(load):
    clean = load({"agents": {"list": [{"id": "main", "name": "Бабушка 🦞"}]}})
    saved = load("\ufeff// моё\r\n{agents: {\r\n  list: [{id: 'main', name: 'Бабушка 🦞',},],\r\n},}\r\n")
    assert saved.agents == clean.agents


@pytest.mark.parametrize(
    ("agents", "expected"),
    [
        ({}, {"main": ".openclaw/workspace"}),
        ({"defaults": {"workspace": "~/w"}}, {"main": "w"}),
        ({"list": [{"id": "A b"}, {"id": "c"}]}, {"a-b": ".openclaw/workspace", "c": ".openclaw/workspace-c"}),
        (
            {"defaults": {"workspace": "~/w"}, "list": [{"id": "a"}, {"id": "b", "default": True}]},
            {"a": "w/a", "b": "w"},
        ),
        (
            {"ownership": "explicit", "entries": {"a": {}, "b": {"workspace": "~/b"}}},
            {"a": ".openclaw/workspace", "b": "b"},
        ),
    ],
)
def test_each_way_to_write_agents(load, agents, expected):
    assert workspaces(load({"agents": agents})) == expected


def test_the_default_workspace_stays_in_the_home_folder_when_the_state_moves(home):
    paths = Paths.find(home.env | {"OPENCLAW_STATE_DIR": "~/state"})
    config = {"agents": {"list": [{"id": "a"}, {"id": "b"}]}}
    assert workspaces(settings_from(config, paths)) == {"a": ".openclaw/workspace", "b": "state/workspace-b"}
    assert workspaces(settings_from({}, paths, {"OPENCLAW_PROFILE": "x"})) == {"main": ".openclaw/workspace-x"}
    assert workspaces(settings_from({}, paths, {"OPENCLAW_WORKSPACE_DIR": "~/w"})) == {"main": "w"}


def test_a_shared_workspace_draws_a_warning(load):
    settings = load({"agents": {"list": [{"id": "a", "workspace": "~/w"}, {"id": "b", "workspace": "~/w/"}]}})
    assert "a and b share one workspace" in warnings(settings)["agents.list.1.workspace"]


def test_an_agents_own_settings_go_over_the_defaults(load):
    own = {"defaults": {"memoryMb": 100, "writable": ["~/all"]}, "agents": {"B": {"memoryMb": 0, "confine": False}}}
    agents = {"list": [{"id": "a"}, {"id": "b", "tools": {"exec": {"timeoutSec": 5}}}]}
    a, b = load({"agents": agents, "clawherd": own, "tools": {"exec": {"timeoutSec": 9}}}).agents.values()
    assert (a.limits.memory_bytes, b.limits.memory_bytes) == (100 << 20, None)
    assert (a.spec.tools.timeout_seconds, b.spec.tools.timeout_seconds) == (9, 5)
    assert any(path.endswith("/all") for path in a.spec.confinement.writable)
    assert b.spec.confinement is None


def test_an_error_gives_file_line_path_and_spelling(home, refusal):
    problem = refusal(
        "{\n agents: {$include: 'parts/a.json5'}\n}", {"parts/a.json5": "{list: [\n{id: 'a',\n tools: {\ndney: []}}]}"}
    )
    assert str(problem) == f'{home.state}/parts/a.json5:4: agents.list.0.tools.dney: unknown key; did you mean "deny"?'


def test_every_fault_is_reported_at_once(load):
    with pytest.raises(ConfigError) as raised:
        load({"gateway": {"port": 70000}, "session": {"reset": {"mode": "dayly"}}, "bindings": [{"match": {}}]})
    assert [(problem.path, problem.message) for problem in raised.value.problems] == [
        ("gateway.port", "expected a whole number from 0 up to 65535, not 70000"),
        ("session.reset.mode", 'expected one of "daily", "idle"; did you mean "daily"?'),
        ("bindings.0", 'needs the key "agentId"'),
    ]


def test_a_missing_quote_or_bracket_is_named(load):
    with pytest.raises(ConfigError, match="not 222; put it in quotes"):
        load({"bindings": [{"agentId": "a", "match": {"channel": "telegram", "peer": {"kind": "dm", "id": 222}}}]})
    with pytest.raises(ConfigError, match=r'not text; write \["a"'):
        load({"tools": {"deny": "[exec]"}})
    with pytest.raises(ConfigError, match="leave out the quotes"):
        load({"gateway": {"port": "18789"}})


def test_names_that_can_never_match_draw_a_warning(load):
    owners = ["telegram:@anna", "telegarm:7", "telegram:7", "tg:8", 9, "@anna:example.org", "whatsapp:+15550100"]
    settings = load(
        {
            "channels": {"telegram": {"botToken": "1:abc"}},
            "commands": {"ownerAllowFrom": owners},
            "messages": {"groupChat": {"mentionPatterns": [r"\bada\b", "\bada\b"]}},
            "agents": {"defaults": {"heartbeat": {"target": "telegarm"}}},
        }
    )
    assert sorted(problem.path for problem in settings.warnings) == [
        "agents.defaults.heartbeat.target",
        *["commands.ownerAllowFrom"] * 2,
        "messages.groupChat.mentionPatterns.1",
    ]


@pytest.mark.parametrize(
    ("config", "path"),
    [
        ({"gateway": {"auth": {"tokn": "x"}}}, "gateway.auth.tokn"),
        ({"gateway": {"auht": {}}}, "gateway.auht"),
        ({"tool": {}}, "tool"),
        ({"sandbox": {"mode": "all"}}, "sandbox"),
        ({"agnets": {"list": [{"id": "a", "sandbox": {"mode": "all"}}]}}, "agnets"),
        ({"agents": {"defaults": {"tools": {"deny": ["exec"]}}}}, "agents.defaults.tools"),
        ({"agents": {"list": [{"id": "a", "sandbx": {"mode": "all"}}]}}, "agents.list.0.sandbx"),
        ({"agents": {"kids": {"tools": {"deny": ["exec"]}}}}, "agents.kids"),
        ({"agent": {"sandbox": {"mode": "all"}}}, "agent"),
        ({"commands": {"ownerAlowFrom": []}}, "commands.ownerAlowFrom"),
        ({"clawherd": {"agents": {"mian": {"memoryMb": 1}}}}, "clawherd.agents.mian"),
        ({"agents": {"list": [{"id": "Ops"}, {"id": "ops"}]}}, "agents.list.1.id"),
        ({"agents": {"list": [{"id": "../"}]}}, "agents.list.0.id"),
        ({"agents": {"list": [{"id": "a"}], "entries": {"b": {}}}}, "agents.entries"),
        ({"agents": {"defaults": {"userTimezone": "Europe/Berln"}}}, "agents.defaults.userTimezone"),
        ({"agents": {"defaults": {"workspace": "a\0b"}}}, "agents.defaults.workspace"),
        ({"agents": {"defaults": {"bootstrapMaxChars": 1e30}}}, "agents.defaults.bootstrapMaxChars"),
        ({"agents": {"list": [{"id": f"a{number}"} for number in range(257)]}}, "agents"),
        ({"gateway": {"auth": {"mode": "none"}}}, "gateway.auth.mode"),
        ({"gateway": {"auth": {"token": "a", "password": "b"}}}, "gateway.auth.mode"),
        ({"gateway": {"auth": {"mode": "trusted-proxy"}}}, "gateway.auth.mode"),
        ({"gateway": {"trustedProxies": ["proxy.lan"]}}, "gateway.trustedProxies.0"),
        ({"gateway": {"controlUi": {"allowedOrigins": ["herd.example"]}}}, "gateway.controlUi.allowedOrigins.0"),
        ({"models": {"providers": {"a": {"baseUrl": "localhost:8080"}}}}, "models.providers.a.baseUrl"),
        ({"models": {"providers": {"a": {"apiKey": "pasted\u200b"}}}}, "models.providers.a.apiKey"),
    ],
)
def test_refused_by_key(refusal, config, path):
    assert refusal(config).path == path


def test_other_keys_draw_one_warning_each(load):
    settings = load(
        """{meta: {lastTouchedVersion: "2026.6.11"}, discovery: {mdns: {mode: "${UNSET}"}}, sesion: {},
        identity: {name: "Kit"}, session: {resetByType: {dm: {atHour: 1}}}, logging: {}, logging: {}}"""
    )
    assert warnings(settings) == {
        "discovery": "is an OpenClaw setting that clawherd does not act on",
        "sesion": 'unknown key, ignored; did you mean "session"?',
        "identity": "is retired, and not read; move it to agents.list[].identity",
        "session.resetByType.dm": 'is an old name, and is read as "direct"',
        "logging": "is written twice, and only this last value counts",
    }
    assert settings.config.session.reset_by_type.direct.at_hour == 1


def test_a_name_that_openclaw_still_asks_for_draws_no_warning(load):
    settings = load('{channels: {discord: {token: "t", guilds: {"1": {users: ["123456789012345678"]}}}}}')
    assert warnings(settings) == {}
    assert settings.config.channels["discord"].guilds["1"].allow_from == ("123456789012345678",)


def test_text_of_the_wrong_form_gets_an_example(load):
    with pytest.raises(ConfigError, match=r'expected a time such as "08:00"$'):
        load('{agents: {defaults: {heartbeat: {activeHours: {start: "8am"}}}}}')


def test_a_restriction_that_we_lack_stops_only_its_agent(load):
    settings = load({"agents": {"list": [{"id": "a"}, {"id": "b", "runtime": {"type": "acp"}}]}})
    assert settings.agent("a").blocked is None
    assert "agents.list.1.runtime.type: agent b will not run" in settings.agent("b").blocked


def test_includes_merge_in_order_under_the_keys_beside_them(load):
    files = {
        "a.json5": "{list: [{id: 'a'}], defaults: {maxConcurrent: 1, workspace: '~/a'}}",
        "more/b.json5": "{list: [{$include: 'entry.json5'}], defaults: {maxConcurrent: 2}}",
        "more/entry.json5": "{id: 'b'}",
    }
    settings = load("{agents: {$include: ['a.json5', './more/b.json5'], defaults: {workspace: '~/w'}}}", files)
    assert workspaces(settings) == {"a": "w", "b": "w/b"}
    assert settings.agent().max_concurrent == 2
    assert {str(settings.paths.state / name) for name in files} <= set(settings.files)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "no such file"),
        ({"0": "{$include: '0'}"}, "includes itself"),
        ({"0": "{$include: '../outside'}"}, "outside the config's folder"),
        ({str(n): f"{{$include: '{n + 1}'}}" for n in range(11)}, "limit of 10"),
        ({str(n): f"{{$include: {[str(n + 1)] * 9}}}" for n in range(8)} | {"8": "{}"}, "limit of 256"),
        ({"0": " " * MAX_BYTES + "{}"}, "larger than the limit"),
    ],
)
def test_a_bad_include_is_refused(refusal, files, words):
    assert words in refusal("{$include: '0'}", files).message


def test_a_link_out_of_the_folder_needs_an_include_root(home, load, refusal):
    (home.path / "shared").write_text("{gateway: {port: 7}}")
    home.state.mkdir()
    (home.state / "link").symlink_to(home.path / "shared")
    assert "outside" in refusal("{$include: 'link'}").message
    assert load("{$include: 'link'}", OPENCLAW_INCLUDE_ROOTS=str(home.path)).http.port == 7


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: None, "run `clawherd setup`"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.write_text("{}", encoding="utf-16"), "save it as UTF-8"),
        (lambda path: path.write_text("[]"), "must be an object"),
        (lambda path: path.write_text(""), "holds no value"),
    ],
)
def test_an_unusable_file(home, make, words):
    home.state.mkdir()
    make(home.config)
    with pytest.raises(ConfigError, match=words):
        load_settings(home.paths, {})


@pytest.mark.parametrize(
    ("auth", "environ", "secret"),
    [
        ({}, {}, None),
        ({"token": "t"}, {"OPENCLAW_GATEWAY_TOKEN": "e", "OPENCLAW_GATEWAY_PASSWORD": "p"}, "t"),
        ({}, {"OPENCLAW_GATEWAY_TOKEN": "e"}, "e"),
        ({"mode": "password", "token": "t", "password": "p"}, {}, "p"),
        ({"mode": "password", "token": "t"}, {}, None),
    ],
)
def test_the_gateways_secret(load, auth, environ, secret):
    http = load({"gateway": {"auth": auth}}, **environ).http
    assert (http.auth_required, http.secret) == (True, secret)


def test_no_auth_needs_loopback_and_no_confined_agent(load, refusal):
    config = {"clawherd": {"defaults": {"confine": False}}, "gateway": {"auth": {"mode": "none"}}}
    assert not load(config).http.auth_required
    config["gateway"]["bind"] = "lan"
    assert "network" in refusal(config).message


@pytest.mark.parametrize(
    ("session", "key", "expected"),
    [
        ({}, "main", ResetPolicy(4)),
        ({"idleMinutes": 9}, "main", ResetPolicy(None, 9)),
        ({"idleMinutes": 9, "reset": {"atHour": 0}}, "main", ResetPolicy(0, 9)),
        ({"reset": {"idleMinutes": 5}, "resetByType": {"group": {"mode": "idle"}}}, "x:group:1", ResetPolicy(None, 5)),
        ({"resetByType": {"group": {"mode": "idle"}, "thread": {"atHour": 2}}}, "x:group:1:topic:2", ResetPolicy(2)),
        ({"reset": {"idleMinutes": 5}, "resetByChannel": {"x": {"atHour": 6}}}, "x:direct:1", ResetPolicy(6)),
    ],
)
def test_reset_policy(load, session, key, expected):
    assert reset_policy(load({"session": session}), f"agent:main:{key}", "x") == expected


def test_the_accepted_config_outlives_its_files_and_holds_no_secret(home, load):
    assert load_accepted(home.paths, {}) is None
    part = {"part": "{auth: {token: '${TOKEN}'}}"}
    remember_accepted(load("{gateway: {$include: 'part'}}", part, TOKEN="first-secret"))
    (home.state / "part").unlink()
    home.write_config("{broken")
    assert load_accepted(home.paths, {"TOKEN": "second-secret"}).http.secret == "second-secret"
    assert not any(b"first-secret" in file.read_bytes() for file in home.paths.own.iterdir())
    assert load_accepted(home.paths, {}) is None


def _key_paths(section, prefix=()):
    for field in msgspec.structs.fields(section):
        path = (*prefix, field.encode_name)
        yield path
        for kind in (field.type, *get_args(field.type)):
            if isinstance(kind, type) and issubclass(kind, Section):
                inside = {tuple: (0,), dict: ("main",)}.get(get_origin(field.type), ())
                yield from _key_paths(kind, (*path, *inside))


@hypothesis.settings(
    max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
)
@given(
    st.sampled_from(list(_key_paths(Config))),
    st.sampled_from(
        [None, True, 0, -1, 1.5, 1e18, "", " ", "/", "~x", "//x", "é\n", "${A}", "x" * 600, [], [""], [1], {}, {"": {}}]
    ),
)
def test_any_value_at_any_key_loads_or_is_refused_in_words(home, path, value):
    for step in reversed(path):
        value = [{"id": "main"} | value] if step == 0 else {step: value}
    try:
        loaded = settings_from(value, home.paths)
    except ConfigError as error:
        assert all(problem.line and problem.path for problem in error.problems)
    else:
        assert msgspec.msgpack.encode(loaded.agent().spec)
