import pytest

from supervisor.base.errors import UserError
from supervisor.config.loading.loader import settings_from
from supervisor.config.models.choice import choose_model, offered_models
from supervisor.config.models.references import References
from tests.support.conformance import cases
from tests.support.gateway import merged

ACME = {"baseUrl": "http://127.0.0.1:9/v1", "models": [{"id": "swift-1"}, {"id": "deep-2"}]}

# OpenClaw sends these to OpenAI, which their configs never name. The other such cases get no model at all.
OURS = {
    "unique/ambiguous": "acme/shared-7",
    "unique/no-match": "acme/nothing-3",
    "unset/model-map-only": "acme/swift-1",
}


@pytest.fixture
def resolve(home):
    return lambda config, **environ: settings_from(config, home.paths, environ)


@pytest.mark.parametrize("case", cases("model_refs"))
def test_recorded_references(resolve, case):
    primary = {"agents": {"defaults": {"model": {"primary": case["ref"]}}}} if case["ref"] else {}
    settings = resolve(merged(case["config"], primary), OPENAI_API_KEY="sk-not-named-in-the-config")
    if case.get("differs") and case["name"] not in OURS:
        assert (settings.agent().models, settings.providers) == ((), {})
        assert "clawherd start" in settings.agent().no_model
    else:
        expected = OURS.get(case["name"], "{provider}/{model}".format(**case["expected"]))
        assert str(References(settings.config, settings.agent().config).primary()) == expected


def test_a_bare_id_goes_to_the_provider_of_the_default_model(resolve):
    settings = resolve({"models": {"providers": {"acme": ACME}}, "agents": {"defaults": {"model": "ollama/a"}}})
    assert choose_model(settings, settings.agent(), "b:7b").ref == "ollama/b:7b"
    assert choose_model(settings, settings.agent(), "DEEP-2").ref == "acme/deep-2"


def test_a_key_in_the_environment_does_not_name_a_provider(resolve):
    settings = resolve({"models": {"providers": {"acme": ACME}}}, OPENAI_API_KEY="sk-elsewhere")
    with pytest.raises(UserError, match="does not name the provider openai"):
        choose_model(settings, settings.agent(), "openai/gpt-5.5")


def test_the_allow_list(resolve):
    defaults = {"model": "acme/swift-1", "models": {"acme/tiny": {"alias": "Quick"}, "ollama/*": {}}}
    settings = resolve({"models": {"providers": {"acme": ACME}}, "agents": {"defaults": defaults}})
    agent = settings.agent()
    chosen = [choose_model(settings, agent, ref).ref for ref in ("quick", "ollama/any", "swift-1")]
    assert chosen == ["acme/tiny", "ollama/any", "acme/swift-1"]
    assert [model.ref for model in offered_models(settings, agent)] == ["acme/swift-1", "acme/tiny"]
    with pytest.raises(UserError, match=r"not among those in agents\.defaults\.models"):
        choose_model(settings, agent, "acme/deep-2")


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        (None, ["a", "b"]),
        ("acme/c", ["c"]),
        ({"fallbacks": []}, ["a"]),
        ({"primary": "c", "fallbacks": ["a"]}, ["c", "a"]),
    ],
)
def test_fallbacks_are_inherited_only_with_the_model(resolve, own, expected):
    agents = {
        "defaults": {"model": {"primary": "acme/a", "fallbacks": ["acme/b"]}},
        "list": [{"id": "x", "model": own}],
    }
    assert [model.id for model in resolve({"agents": agents}).agent().models] == expected


@pytest.mark.parametrize(
    ("provider", "api", "window"),
    [
        ({}, "ollama", 32_768),
        ({"params": {"num_ctx": 9000}}, "ollama", 9000),
        (
            {"baseUrl": "http://box:11434/v1", "models": [{"id": "m", "contextWindow": 4096}]},
            "openai-completions",
            4096,
        ),
    ],
)
def test_an_ollama_models_window(resolve, provider, api, window):
    (model,) = (
        resolve({"models": {"providers": {"ollama": provider}}, "agents": {"defaults": {"model": "ollama/m"}}})
        .agent()
        .models
    )
    assert (model.api, model.context_window) == (api, window)


def test_the_commands(home):
    home.write_config({})
    assert home.json("models", "resolve", "acme/swift-1") == {"provider": "acme", "model": "swift-1"}
    assert "is not known" in home.cli("models", "set", "acme/swift-1", status=1).stderr
    assert "ANTHROPIC_API_KEY" in home.cli("models", "set", "anthropic/claude-sonnet-4-6").stderr
    assert home.json("models", "status", "--check", status=1)["defaultModel"] == "anthropic/claude-sonnet-4-6"
    home.env["ANTHROPIC_API_KEY"] = "marker"
    shown = home.cli("models", "status", "--check").stdout
    assert "ANTHROPIC_API_KEY" in shown
    assert "marker" not in shown
    (listed,) = home.json("models", "list")["models"]
    assert (listed["api"], listed["available"], listed["tags"]) == ("anthropic-messages", True, ["default"])
