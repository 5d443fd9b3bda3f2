"""The broker between real agents and a strict provider."""

import socket
import sys
from pathlib import Path

import pytest

from agentproc.shared.model_apis import APIS
from tests.support.fake_model import Reply
from tests.support.gateway import eventually, is_gone

PRICED = {"id": "swift-1", "cost": {"input": 1000, "output": 2000, "cacheRead": 100}}


def acme(**keys):
    return {"models": {"providers": {"acme": keys}}}


def test_each_protocol_is_reached_with_its_key_and_metered(gateway, model, home):
    providers = {api: {"baseUrl": model.base_url(api), "api": api, "apiKey": "${KEY}"} for api in APIS}
    providers["acme"], home.env["KEY"] = None, model.key
    agents = [{"id": api, "model": f"{api}/m"} for api in APIS]
    gateway.start({"models": {"providers": providers}, "agents": {"list": agents}})
    model.responder = lambda request: Reply("hello", input_tokens=70, output_tokens=5)
    assert [gateway.ask("hi", agent=api) for api in APIS] == ["hello"] * len(APIS)
    gateway.stop()
    rows = home.json("models", "usage")["rows"]
    assert {row["agent"]: (row["calls"], row["input"], row["output"]) for row in rows} == dict.fromkeys(
        APIS, (1, 70, 5)
    )
    assert not any(model.key.encode() in file.read_bytes() for file in home.state.rglob("*") if file.is_file())


def test_a_limited_key_gives_way_for_that_model_alone(gateway, model, home):
    model.key = None
    home.env["GROQ_API_KEYS"] = "first-key,second-key"
    gateway.start(
        {"models": {"providers": {"groq": {"baseUrl": model.url}}}, "agents": {"defaults": {"model": "groq/a"}}}
    )
    model.script(Reply(status=429))
    for text in ("one", "two"):
        gateway.ask(text)
    gateway.ask("three", headers={"x-openclaw-model": "groq/b"})
    assert [(request.model, request.headers["authorization"][7:]) for request in model.requests] == [
        ("a", "first-key"),
        ("a", "second-key"),
        ("a", "second-key"),
        ("b", "first-key"),
    ]
    (cooling,) = home.json("models", "status")["cooldowns"]
    assert (cooling["key"], cooling["model"], cooling["reason"]) == ("GROQ_API_KEYS #1", "a", "rate_limit")


@pytest.mark.shared_gateway
def test_a_model_that_is_cooling_down_is_skipped_only_for_a_better_one(gateway, model):
    gateway.start({"agents": {"defaults": {"model": {"fallbacks": ["acme/deep-2"]}}}})
    limited = Reply(status=429, headers={"Retry-After": 3000})
    model.script(limited, "one", "two", limited)
    assert [gateway.ask("1"), gateway.ask("2")] == ["one", "two"]
    gateway.error("3")
    gateway.ask("4")
    assert [request.model for request in model.requests] == ["swift-1", "deep-2", "deep-2", "deep-2", "swift-1"]


@pytest.mark.shared_gateway
def test_the_model_that_writes_summaries_is_no_fallback(gateway, model):
    gateway.start({"agents": {"defaults": {"compaction": {"model": "acme/deep-2"}}}})
    model.script(Reply(status=429, headers={"Retry-After": 3000}), "Back")
    gateway.error("1")
    assert gateway.ask("2") == "Back"


@pytest.mark.shared_gateway
def test_a_rotated_key_is_used_from_the_next_turn(gateway, model):
    gateway.start().ask("before")
    pid, model.key = gateway.agent()["pid"], "sk-rotated-0123456789"
    gateway.reload({})
    gateway.ask("after")
    assert gateway.agent()["pid"] == pid


@pytest.mark.shared_gateway
def test_no_redirect_is_followed_and_a_quoted_key_is_masked(gateway, model):
    gateway.start()
    moved = Reply(status=307, headers={"Location": f"{model.url}/chat/completions"})
    model.script(moved, Reply(f"Incorrect API key: {model.key}", status=401))
    assert "307" in gateway.error("one")
    assert "Incorrect API key: ***" in gateway.error("two")
    assert len(model.requests) == 2


def test_usage_by_session_and_agent(gateway, model, home):
    gateway.start(acme(models=[PRICED]))
    model.responder = lambda request: Reply("ok", input_tokens=100, cached_tokens=40, output_tokens=10)
    for session in ("main", "main", "other"):
        gateway.ask("hi", session=session)
    shown = gateway.say("/usage").answer
    assert "Usage here: 200 tokens in (80 cached), 20 out, $0.17" in shown
    assert "Agent today: 300 tokens in (120 cached), 30 out, $0.25" in shown
    assert "Usage here: 200 tokens" in gateway.say("/status").answer
    rows = home.json("models", "usage", "--by", "session")["rows"]
    assert {row["session"]: row["cost"] for row in rows} == pytest.approx(
        {"agent:main:main": 0.168, "agent:main:other": 0.084}
    )


@pytest.mark.shared_gateway
def test_a_footer_goes_under_each_answer_and_not_to_the_model(gateway, model):
    gateway.start(acme(models=[PRICED]))
    model.script(*(Reply(text, input_tokens=100, output_tokens=10) for text in ("a", "b", "NO_REPLY", "d")))
    gateway.say("/usage tokens")
    assert gateway.ask("hi") == "a\n\nUsage: 100 tokens in, 10 out"
    gateway.say("/usage full")
    gateway.say("hi", on_event=(events := []).append)
    assert events[-1].text == "Usage: 100 tokens in, 10 out, $0.12, `acme/swift-1`"
    assert gateway.ask("hi") == ""
    gateway.say("/usage off")
    assert gateway.ask("hi") == "d"
    assert b"Usage:" not in model.requests[-1].raw


def test_openrouter_is_counted_at_what_it_charged(gateway, model):
    provider = {"openrouter": {"baseUrl": model.url, "apiKey": model.key}}
    budget = {"clawherd": {"defaults": {"dailyBudgetUsd": 1}}}
    gateway.start({"models": {"providers": provider}, "agents": {"defaults": {"model": "openrouter/a/b"}}} | budget)
    model.script(Reply(body={"choices": [{"message": {"content": "ok"}}], "usage": {"prompt_tokens": 9, "cost": 1.5}}))
    gateway.ask("hi")
    assert "daily budget" in gateway.error("again")


def test_a_reply_that_reports_no_usage_is_estimated(gateway, model, home):
    gateway.start()
    model.script(Reply(body='data: {"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}]}\n\n'))
    gateway.ask("hi")
    gateway.stop()
    assert home.json("models", "usage")["total"]["input"] == len(model.requests[0].raw) // 4


def test_the_budget_stops_one_agent_within_a_turn_with_one_notice_and_outlasts_a_restart(gateway, model):
    def config(budget):
        agents = {"list": [{"id": "main"}, {"id": "other"}]}
        return acme(models=[PRICED]) | {"agents": agents, "clawherd": {"agents": {"main": {"dailyBudgetUsd": budget}}}}

    gateway.start(config(1))
    model.script(*(Reply(calls=[("read", {"path": name})], input_tokens=600) for name in "ab"))
    first, second = gateway.say("loop"), gateway.say("again")
    assert (first.cause, second.cause, len(model.requests)) == ("budget", "budget_again", 2)
    assert "daily budget of $1.00" in first.text
    assert any("daily budget" in line for line in gateway.status()["warnings"])
    gateway.ask("hi", agent="other")
    gateway.stop()
    assert gateway.start().say("still").cause == "budget_again"
    gateway.reload(config(5))
    assert gateway.say("now").kind == "answered"


SERVER = """
import os, sys, pathlib
from http.server import BaseHTTPRequestHandler, HTTPServer
class Ready(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
pathlib.Path("started").write_text(f"{os.getpid()} {os.environ['OWN']} {os.environ.get('GATEWAYS')}")
HTTPServer(("127.0.0.1", int(sys.argv[1])), Ready).serve_forever()
"""


@pytest.fixture
def service():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    health = f"http://127.0.0.1:{port}/"
    return {"command": sys.executable, "args": ["-c", SERVER, str(port)], "env": {"OWN": "own"}, "healthUrl": health}


def test_a_local_service_starts_on_first_use_stops_when_idle_and_dies_with_the_gateway(gateway, home, service):
    home.env["GATEWAYS"] = "secret"
    started = Path(home.path / "started")
    gateway.start(acme(localService=service | {"idleStopMs": 50}))
    assert not started.exists()
    gateway.ask("hi")
    first, *environment = started.read_text().split()
    assert environment == ["own", "None"]
    eventually(lambda: is_gone(int(first)))
    gateway.reload(acme(localService=service))
    gateway.ask("again")
    second = int(started.read_text().split()[0])
    assert not is_gone(second)
    gateway.process.kill()
    eventually(lambda: is_gone(second))


@pytest.mark.shared_gateway
@pytest.mark.parametrize(
    ("command", "words"), [("/bin/false", "exited with status 1"), ("/absent", "cannot run /absent")]
)
def test_a_local_service_that_fails_says_why(gateway, service, command, words):
    gateway.start(acme(localService=service | {"command": command}))
    assert words in gateway.error("hi")
