"""Where windows, abilities and prices come from: the config, the server's listing, then the catalogue."""

import json
from types import SimpleNamespace

import pytest
import trio

from agentproc.protocol.models import Price, Sampling
from agentproc.providers.settings import effective_sampling
from agentproc.shared.model_events import UsageMeter
from supervisor.config.loading.loader import settings_from
from supervisor.config.models import facts
from supervisor.config.models.choice import choose_model
from supervisor.config.models.ledger import Ledger, Totals, UsageKey
from supervisor.gateway.broker.metering import MeteredReply
from tests.support.site import Page, Site

KEY = "sk-listing-0123456789"
CATALOG = {
    "sample_spec": {"mode": "one of: chat, embedding"},
    "xai/grok-99": {
        "litellm_provider": "xai",
        "mode": "chat",
        "max_input_tokens": 777_000.0,
        "supports_vision": True,
        "input_cost_per_token": 1e-6,
        "output_cost_per_token": 2e-6,
        "input_cost_per_token_above_128k_tokens": 3e-6,
    },
    "xai/broken": {"litellm_provider": "xai", "mode": "chat", "max_input_tokens": "plenty"},
}
LISTED = {
    "id": "acme/new-1",
    "context_length": 400_000,
    "architecture": {"input_modalities": ["text", "image"]},
    "supported_parameters": ["tools", "reasoning"],
    "pricing": {"prompt": "0.000002", "completion": "0.00001"},
}


@pytest.fixture
def spec(home):
    def spec(ref, **provider):
        providers = {ref.partition("/")[0]: {"apiKey": KEY} | provider}
        settings = settings_from(
            {"agents": {"defaults": {"model": ref}}, "models": {"providers": providers}}, home.paths
        )
        assert settings.agent().models == (choose_model(settings, settings.agent(), ref),)
        return settings.agent().models[0]

    return spec


@pytest.fixture
def site():
    with Site() as site:
        yield site


def page(content):
    return Page(json.dumps(content), "application/json")


@pytest.mark.parametrize(
    ("ref", "window", "images", "unpriced"),
    [
        ("openrouter/auto", 2_000_000, True, True),
        ("openrouter/anthropic/claude-haiku-4.5", 200_000, True, True),
        ("openrouter/moonshotai/kimi-k2.6:free", 262_144, True, False),
        ("xai/grok-4.3", 1_000_000, True, False),
        ("moonshot/kimi-k2.6", 262_144, True, False),
        ("deepseek/deepseek-v4-pro", 1_000_000, False, False),
        ("minimax/MiniMax-M3", 1_000_000, True, False),
        ("ollama-cloud/gpt-oss:120b", 131_072, False, True),
        ("anthropic/claude-haiku-4-5-20990101", 200_000, True, False),
        ("anthropic/claude-haiku-99", 200_000, True, True),
    ],
)
def test_hosted_models_are_known_offline(spec, ref, window, images, unpriced):
    model = spec(ref)
    assert (model.context_window, model.images, model.reasoning, model.unpriced) == (window, images, True, unpriced)


def test_the_config_has_the_last_word_and_a_local_server_borrows_nothing(spec):
    own = spec("xai/grok-4.3", models=[{"id": "grok-4.3", "contextWindow": 9, "input": ["text"], "cost": {"input": 7}}])
    assert (own.context_window, own.images, own.price) == (9, False, Price(7))
    local = spec("ollama/gpt-oss:120b")
    assert (local.context_window, local.unpriced) == (32_768, False)


@pytest.mark.parametrize(
    ("ref", "provider", "asked", "sent"),
    [
        ("openai/gpt-5.5", {}, None, None),
        ("google/gemini-3.1-pro-preview", {}, None, None),
        ("openai/gpt-5.5", {}, 999_999, 128_000),
        ("openai/gpt-5.5", {"maxTokens": 500}, None, 500),
        ("anthropic/claude-haiku-4-5", {}, None, 64_000),
    ],
)
def test_an_output_limit_is_sent_only_for_a_reason(spec, ref, provider, asked, sent):
    assert effective_sampling(Sampling(max_tokens=asked), spec(ref, **provider)).max_tokens == sent


XAI = {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 1510}
AN_HOUR = {"cache_creation_input_tokens": 1000, "cache_creation": {"ephemeral_1h_input_tokens": 1000}}


@pytest.mark.parametrize(
    ("ref", "event", "output", "dollars"),
    [
        ("google/gemini-3.1-pro-preview", {"usageMetadata": {"promptTokenCount": 200_000}}, 0, 0.4),
        (
            "google/gemini-3.1-pro-preview",
            {
                "usageMetadata": {
                    "promptTokenCount": 300_000,
                    "cachedContentTokenCount": 200_000,
                    "thoughtsTokenCount": 1000,
                }
            },
            1000,
            0.4 + 0.08 + 0.018,
        ),
        ("openai/gpt-5.5", {"response": {"usage": {"input_tokens": 300_000, "output_tokens": 1000}}}, 1000, 3.045),
        ("xai/grok-4.3", {"usage": XAI | {"cost_in_usd_ticks": 30_000_000}}, 510, 0.003),
        ("openrouter/auto", {"usage": XAI | {"total_tokens": 1010, "cost": 0.5}}, 10, 0.5),
        ("anthropic/claude-haiku-4-5", {"message": {"usage": {"input_tokens": 0} | AN_HOUR}}, 0, 0.002),
    ],
)
def test_all_that_is_charged_is_counted(spec, ref, event, output, dollars):
    meter = UsageMeter(spec(ref))
    meter.feed(f"data: {json.dumps(event)}\n\n".encode())
    usage = meter.close()
    assert (usage.output, usage.cost.total) == (output, pytest.approx(dollars))


def test_refresh_stores_each_source_and_a_failure_loses_nothing(home, site, spec):
    site.pages["/catalog.json"] = page(CATALOG)
    site.pages["/v1/models"] = page({"data": [LISTED, {"id": "odd", "context_length": -1}]})
    box = {"baseUrl": f"{site.url}/v1", "apiKey": KEY}
    home.write_config({"agents": {"defaults": {"model": "box/acme/new-1"}}, "models": {"providers": {"box": box}}})
    said = home.cli("models", "refresh", "--from", f"{site.url}/catalog.json").stdout
    assert said == "catalogue: 1 model described\nprovider box: 1 model described\n"
    assert [visit.headers.get("authorization") for visit in site.visits] == [None, f"Bearer {KEY}"]

    site.pages["/v1/models"] = Page("<html>")
    partly = home.cli("models", "refresh", "--from", f"{site.url}/catalog.json", "--json", status=1)
    catalogue, provider = json.loads(partly.stdout)["sources"]
    assert catalogue == {"source": "catalogue", "models": 1, "error": None}
    assert (provider["source"], provider["models"], bool(provider["error"])) == ("provider box", None, True)

    site.pages["/catalog.json"] = page({})
    failed = home.cli("models", "refresh", "--from", f"{site.url}/catalog.json", status=1)
    assert failed.stderr.count("not refreshed") == 2
    grok, listed = spec("xai/grok-99"), spec("box/acme/new-1", **box)
    assert (grok.context_window, grok.price.at(128_001).input, grok.price.at(128_001).output) == (777_000, 3, 2)
    assert (listed.context_window, listed.images, listed.reasoning) == (400_000, True, True)
    assert listed.price == Price(2, 10, 2, 2)
    assert spec("box/acme/new-1", baseUrl="http://elsewhere/v1").context_window == 128_000


@pytest.mark.parametrize(
    ("header", "window"),
    [
        (facts.CatalogHeader("", "9999"), 5),
        (facts.CatalogHeader("", "2000"), 200_000),
        (facts.CatalogHeader("", "9999", 2), 200_000),
    ],
)
def test_the_newest_catalogue_that_can_be_read_holds(home, spec, header, window):
    facts.store(file := facts.catalog_file(home.paths), header, {"anthropic/claude-haiku-4-5": facts.ModelFacts(5)})
    assert spec("anthropic/claude-haiku-4-5").context_window == window
    file.rename(file.with_name("whole"))
    file.write_bytes(file.with_name("whole").read_bytes()[:-4] + b"\xff\n")
    assert spec("anthropic/claude-haiku-4-5").context_window == 200_000


@pytest.mark.parametrize(
    ("ref", "usage", "shown"),
    [
        ("xai/nameless", {}, "price unknown"),
        ("openrouter/auto", {"cost": 0.5}, "$1.00"),
        ("openrouter/acme/new:free", {}, "$0.00"),
        ("ollama/qwen3", {}, "$0.00"),
    ],
)
async def test_an_unknown_price_shows_as_unknown(home, spec, ref, usage, shown):
    reply = MeteredReply(spec(ref), SimpleNamespace(send=lambda _: trio.lowlevel.checkpoint()))
    await reply.send(f"data: {json.dumps({'usage': XAI | usage})}\n\n".encode())
    ledger, key = Ledger(home.paths), UsageKey("2020-01-01", "main", "session", ref, "owner")
    home.paths.own.mkdir(parents=True, exist_ok=True)
    for _ in range(2):
        ledger.add({key: reply.used(b"")})
    assert {ledger.totals(by).popitem()[1].cost_text for by in ("model", "holder", "day || agent")} == {shown}
    ledger.add({key._replace(model="priced"): Totals(1, cost=2)})
    home.write_config({})
    lines = home.cli("models", "usage", "--by", "model", "--days", "36500").stdout.splitlines()
    assert next(line for line in lines if line.startswith(ref)).endswith(shown)
    assert lines[-1].endswith("$2.00 (price unknown for 2 calls)") == (shown == "price unknown")
