import pytest

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.models import ModelSpec
from supervisor.config.loading.loader import settings_from
from supervisor.config.models.access import keys_for
from supervisor.gateway.broker.requests import check_body_names, inference_request

AZURE = "https://home.openai.azure.com"


@pytest.fixture
def request_for(home):
    def request_for(ref, provider):
        name = ref.partition("/")[0]
        config = {"agents": {"defaults": {"model": ref}}, "models": {"providers": {name: {"apiKey": "k"} | provider}}}
        settings = settings_from(config, home.paths)
        (model,) = settings.agent().models
        return inference_request(settings.providers[name], model, keys_for(settings, settings.agent(), model)[0], b"")

    return request_for


@pytest.mark.parametrize(
    ("ref", "provider", "url"),
    [
        ("openai/m", {}, "https://api.openai.com/v1/responses"),
        ("openai/m", {"baseUrl": "http://box/v1/"}, "http://box/v1/chat/completions"),
        ("x/m", {"baseUrl": "https://box/d?api-version=1"}, "https://box/d/chat/completions?api-version=1"),
        ("x/m", {"baseUrl": "http://a", "models": [{"id": "m", "baseUrl": "http://b"}]}, "http://b/chat/completions"),
        ("openai/gpt-5.5", {"baseUrl": "http://box/v1"}, "http://box/v1/chat/completions"),
        ("openai/gpt-5.6", {"baseUrl": "http://box/v1"}, "http://box/v1/responses"),
        ("openai/gpt-6-sol", {"baseUrl": "http://box", "api": "openai-completions"}, "http://box/chat/completions"),
        ("box/gpt-6-sol", {"baseUrl": "http://box/v1"}, "http://box/v1/chat/completions"),
        ("openai/m", {"baseUrl": "https://eu.api.openai.com/v1"}, "https://eu.api.openai.com/v1/responses"),
        (
            "openai/m",
            {"baseUrl": "https://api.openai.com.box.test"},
            "https://api.openai.com.box.test/chat/completions",
        ),
        ("azure/m", {"baseUrl": f"{AZURE}/"}, f"{AZURE}/openai/v1/responses"),
        ("azure/m", {"baseUrl": f"{AZURE}/openai/responses?api-version=2025-04-01"}, f"{AZURE}/openai/v1/responses"),
        ("azure/m", {"baseUrl": "http://openai/a/openai/v1?b=c"}, "http://openai/a/openai/v1/responses?b=c"),
        ("openai/m", {"baseUrl": f"{AZURE}/openai/v1/"}, f"{AZURE}/openai/v1/responses"),
        ("work/gpt-5.6", {"baseUrl": f"{AZURE}/openai/deployments/gpt-5.6"}, f"{AZURE}/openai/v1/responses"),
        ("openai/m", {"baseUrl": f"{AZURE}/openai/deployments/m"}, f"{AZURE}/openai/deployments/m/chat/completions"),
        ("anthropic/m", {"baseUrl": "http://box/v1"}, "http://box/v1/messages"),
        ("ollama/m", {}, "http://127.0.0.1:11434/api/chat"),
        ("box/m", {"baseUrl": "http://box/v1/chat/completions/"}, "http://box/v1/chat/completions"),
        ("anthropic/m", {"baseUrl": "http://box/v1/messages"}, "http://box/v1/messages"),
        ("google/../f?", {"baseUrl": "http://box"}, "http://box/v1beta/models/..%2Ff%3F:streamGenerateContent?alt=sse"),
    ],
)
def test_the_address(request_for, ref, provider, url):
    assert str(request_for(ref, provider).url) == url


@pytest.mark.parametrize(
    ("provider", "expected"),
    [
        ({}, {"x-api-key": "k"}),
        ({"authHeader": True}, {"authorization": "Bearer k"}),
        (
            {"request": {"auth": {"mode": "header", "headerName": "X-Key", "value": "v", "prefix": "p "}}},
            {"x-key": "p v"},
        ),
    ],
)
def test_the_key_goes_in_one_header(request_for, provider, expected):
    headers = request_for("anthropic/m", provider).headers
    assert {name: headers[name] for name in ("x-api-key", "authorization", "x-key") if name in headers} == expected


def test_azure_gets_its_key_in_a_header_of_its_own(request_for):
    headers = request_for("azure/m", {"baseUrl": AZURE}).headers
    assert (headers["api-key"], "authorization" in headers) == ("k", False)


@pytest.mark.parametrize(
    "body", [b'{"model":"b"}', b'{"model":"a","MODEL":"b"}', b'{"model":"a","models":["b"]}', b"{}", b"[]"]
)
def test_a_body_that_asks_for_another_model_is_denied(body):
    check_body_names(ModelSpec("x", "a"), b'{"model":"a"}')
    with pytest.raises(CallFailed):
        check_body_names(ModelSpec("x", "a"), body)
