"""Command lines as OpenClaw's users type them."""

import json

import pytest

from supervisor.cli.main import build_parser
from supervisor.cli.spelling import respelled
from supervisor.config.editing.editor import written_config


@pytest.mark.parametrize(
    ("line", "verb", "values"),
    [
        ("message send -t -100123:topic:4 -m -hi", "message.send", {"target": "-100123:topic:4", "message": "-hi"}),
        ("gateway --token -abc --verbose", "gateway.run", {"token": "-abc", "verbose": True}),
        ("config set channels.telegram.defaultTo -100:topic:4", "config.set", {"value": "-100:topic:4"}),
        ("--no-color daemon status --deep --require-rpc", "gateway.status", {"require_rpc": True}),
        ("doctor --non-interactive", "doctor", {"fix": False}),
        ("security audit --deep --fix", "doctor", {"fix": True}),
        ("gateway usage-cost --days 7", "models.usage", {"days": 7}),
        ("cron get 12", "cron.show", {"id": "12"}),
        ("chat", "tui", {"local": True}),
        ("models --json", "models.status", {"json": True}),
    ],
)
def test_a_line_reaches_its_command(line, verb, values):
    words = respelled(line.split())
    args = build_parser(words).parse_args(words)
    assert args.run.__module__ == f"supervisor.cli.commands.{verb}"
    assert values.items() <= vars(args).items()


def test_a_profile_is_a_set_up_of_its_own(home):
    home.env = {name: value for name, value in home.env.items() if not name.startswith("OPENCLAW_")}
    for flags, folder in [(["--profile", "spare"], "-spare"), (["--dev"], "-dev"), (["--profile=default"], "")]:
        assert home.cli(*flags, "config", "file").stdout == f"{home.path}/.openclaw{folder}/openclaw.json\n"


def test_health_fails_without_a_gateway(gateway, home):
    assert "no gateway is running" in home.cli("health", status=1).stderr
    gateway.start()
    assert home.json("gateway", "probe")["ok"] is True


def test_a_patch_is_checked_and_written_whole(home):
    home.write_config({})
    home.config.write_text('{\n  // mine\n  gateway: {port: 12, auth: {token: "t"}},\n  tools: {deny: ["exec"]},\n}\n')
    patch = '\ufeff{gateway: {bind: "custom", customBindHost: "127.0.0.1", port: null}, tools: {allow: ["read"]}}\r\n'
    assert "tools.dney" in home.cli("config", "patch", "--stdin", input="{tools: {dney: []}}", status=78).stderr
    assert "loging" in home.cli("config", "patch", "--stdin", input="{loging: {}}", status=78).stderr
    home.cli("config", "patch", "--stdin", "--replace-path", "tools", input=patch)
    assert "// mine" in home.config.read_text()
    assert written_config(home.paths) == {
        "gateway": {"auth": {"token": "t"}, "bind": "custom", "customBindHost": "127.0.0.1"},
        "tools": {"allow": ["read"]},
    }


def test_fallbacks_and_aliases(home):
    home.write_config({"agents": {"defaults": {"model": "ollama/a"}}})
    home.cli("models", "aliases", "add", "Small", "ollama/b")
    assert home.json("models", "aliases", "add", "small", "ollama/c") == {"aliases": {"small": "ollama/c"}}
    for ref in ("small", "ollama/d", "ollama/c"):
        home.cli("models", "fallbacks", "add", ref)
    assert home.json("models", "fallbacks", "remove", "small") == {"fallbacks": ["ollama/d"]}
    home.cli("models", "fallbacks", "clear")
    home.cli("models", "aliases", "remove", "SMALL")
    defaults = {"model": {"primary": "ollama/a"}, "models": {"ollama/b": {}, "ollama/c": {}}}
    assert written_config(home.paths) == {"agents": {"defaults": defaults}}


def test_mcp_servers_are_set_shown_and_unset(home):
    home.write_config({})
    home.cli("mcp", "set", "my.docs", json.dumps({"command": "uvx"}))
    assert home.json("mcp", "show") == {"my.docs": {"command": "uvx"}}
    home.cli("mcp", "unset", "my.docs")
    assert "quotation mark" in home.cli("mcp", "set", 'a"b', '{command: "uvx"}', status=1).stderr
    assert written_config(home.paths) == {"mcp": {"servers": {}}}


def test_removing_an_account_leaves_the_others(home):
    home.write_config({"channels": {"telegram": {"accounts": {name: {"botToken": f"1:{name}"} for name in "ab"}}}})
    home.cli("channels", "remove", "--channel", "telegram", "--account", "a")
    assert [row["enabled"] for row in home.json("channels", "list")] == [False, True]
    home.cli("channels", "remove", "--channel", "telegram", "--account", "a", "--delete")
    assert written_config(home.paths) == {"channels": {"telegram": {"accounts": {"b": {"botToken": "1:b"}}}}}
    home.cli("channels", "remove", "--channel", "telegram", "--account", "b", "--delete")
    assert written_config(home.paths) == {"channels": {}}
