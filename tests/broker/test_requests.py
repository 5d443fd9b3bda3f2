import pytest

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.models import ModelSpec
from supervisor.config.loading.loader import settings_from
from supervisor.config.models.access import keys_for
from supervisor.gateway.broker.requests import check_body_names, inference_request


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


@pytest.mark.parametrize(
    "body", [b'{"model":"b"}', b'{"model":"a","MODEL":"b"}', b'{"model":"a","models":["b"]}', b"{}", b"[]"]
)
def test_a_body_that_asks_for_another_model_is_denied(body):
    check_body_names(ModelSpec("x", "a"), b'{"model":"a"}')
    with pytest.raises(CallFailed):
        check_body_names(ModelSpec("x", "a"), body)
