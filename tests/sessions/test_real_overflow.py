"""A real llama.cpp server with less room than the config says."""

import pytest

from tests.sessions.helpers import linked, reply, user, write_session
from tests.support.llama import llama_server


@pytest.mark.llama
def test_a_real_overflow_is_recovered_from(gateway, home):
    chat = [m for n in range(40) for m in (user(f"Remember that box {n} holds {n * 37} red apples."), reply("Noted."))]
    write_session(home.paths.sessions("main"), linked(chat))
    with llama_server(context_tokens=1024) as url:
        tiny = {"id": "tiny", "contextWindow": 8192, "maxTokens": 40, "compat": {"supportsTools": False}}
        provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "models": [tiny]}
        gateway.start({"models": {"providers": {"local": provider}}, "agents": {"defaults": {"model": "local/tiny"}}})
        assert gateway.ask("Say hello.").strip()
    (transcript,) = home.transcripts()
    assert any(entry["type"] == "compaction" for entry in transcript)
