import pytest

from agentproc.protocol.models import Price
from supervisor.config.loading.loader import load_settings
from supervisor.config.models.access import counted_price
from supervisor.config.models.catalog import ALIASES, ASSUMED_PRICE, PROVIDERS
from supervisor.config.models.checks import check
from supervisor.config.models.facts import model_facts


def price_of(ref):
    return model_facts(*ref.split("/", 1), "", None, is_hosted=True).price


def test_the_models_that_we_suggest_have_a_price_and_an_unknown_version_borrows_none():
    suggested = [f"{name}/{PROVIDERS[name].default_model}" for name in ("anthropic", "openai", "google", "mistral")]
    assert all(price_of(ref).output for ref in (*suggested, *ALIASES, f"google/{PROVIDERS['google'].free_model}"))
    assert price_of("openai/gpt-5.99") is None


@pytest.mark.parametrize(
    ("scheme", "entry", "price", "words"),
    [
        ("https", {}, ASSUMED_PRICE, "counts it at $5 in"),
        ("http", {}, Price(), "does not limit it"),
        ("https", {"cost": {"input": 0}}, Price(), "does not limit it"),
        ("https", {"cost": {"input": 2}}, Price(2), None),
    ],
)
def test_a_budget_in_dollars_never_passes_over_a_model_in_silence(home, scheme, entry, price, words):
    provider = {"baseUrl": f"{scheme}://models.example/v1", "models": [{"id": "m", **entry}]}
    config = {"models": {"providers": {"acme": provider}}, "agents": {"defaults": {"model": "acme/m"}}}
    home.write_config(config | {"clawherd": {"defaults": {"dailyBudgetUsd": 1}}})
    settings = load_settings(environ=home.env)
    agent = settings.agent(None)
    assert counted_price(agent.models[0]) == price
    assert [words in problem.message for problem in check(settings)] == [True] * bool(words)
