import json

import pytest

from tests.models.test_facts import page
from tests.support.gateway import eventually
from tests.support.site import Page, Site


@pytest.fixture
def site():
    with Site() as site:
        yield site


def test_a_server_that_has_answered_is_asked_what_its_model_can_do(gateway, site, home):
    site.pages["/api/chat"] = Page('{"message": {"content": "Hi."}, "done": true}\n', "application/x-ndjson")
    site.pages["/api/tags"] = page({"models": [{"name": "seer:latest"}]})
    site.pages["/api/show"] = page({"capabilities": ["vision"], "model_info": {"seer.context_length": 20_000}})
    gateway.start(
        {"agents": {"defaults": {"model": "ollama/seer"}}, "models": {"providers": {"ollama": {"baseUrl": site.url}}}}
    )

    def window_asked_for():
        assert gateway.ask("hello") == "Hi."
        return json.loads([visit for visit in site.visits if visit.path == "/api/chat"][-1].body)["options"]["num_ctx"]

    assert window_asked_for() == 32_768
    eventually(lambda: window_asked_for() == 20_000)
    assert [visit.path for visit in site.visits].count("/api/tags") == 1
    assert home.json("models", "list")["models"][0]["input"] == "text+image"
