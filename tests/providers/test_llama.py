"""Against llama.cpp's real server, which speaks three of the protocols."""

import pytest

from agentproc.protocol.messages import Text
from agentproc.protocol.models import Sampling
from agentproc.protocol.tools import ToolDefinition
from agentproc.providers.base import ModelError
from tests.providers.conversation import Conversation, model_of
from tests.support.llama import llama_server

pytestmark = pytest.mark.llama

CONTEXT_TOKENS = 2048
APIS = ["openai-completions", "anthropic-messages", "openai-responses"]
CITY = {"type": "string", "enum": ["Oslo"]}
WEATHER = ToolDefinition(
    "weather", "Get the weather.", {"type": "object", "properties": {"city": CITY}, "required": ["city"]}
)


@pytest.fixture(scope="module")
def url():
    with llama_server(CONTEXT_TOKENS) as url:
        yield url


@pytest.fixture(params=APIS)
async def chat(request, url):
    async with Conversation(url, "unused").connected() as conversation:
        conversation.model = model_of(request.param, id="smollm2")
        conversation.sampling = Sampling(max_tokens=48, temperature=0)
        conversation.system, conversation.tools = "", [WEATHER]
        yield conversation


async def test_a_call_and_its_answer(chat):
    (call,) = (await chat.say("What is the weather in Oslo? Use a tool.")).tool_calls
    assert (call.name, call.arguments["city"]) == ("weather", "Oslo")
    answer = await chat.answer_calls(Text("Sunny, 20 degrees."))
    assert answer.text and answer.usage.output and answer.usage.total_tokens > answer.usage.output


async def test_a_real_overflow_is_recognised(chat):
    with pytest.raises(ModelError) as raised:
        await chat.say("one two three " * CONTEXT_TOKENS)
    assert raised.value.kind == "overflow"


def served_by_llama(url):
    listed = {"id": "smollm2", "name": "SmolLM2", "contextWindow": 100_000, "maxTokens": 24}
    provider = {"baseUrl": url, "apiKey": "unused", "api": "anthropic-messages", "models": [listed]}
    defaults = {"model": {"primary": "llama/smollm2"}, "skipBootstrap": True, "experimental": {"localModelLean": True}}
    return {"models": {"providers": {"llama": provider}}, "agents": {"defaults": defaults}, "tools": {"deny": ["*"]}}


def test_a_turn_over_anthropics_protocol(gateway, home, url):
    gateway.start(served_by_llama(url))
    answer = gateway.ask("What is the capital of France?", temperature=0)
    stored = home.transcripts()[0][-1]["message"]
    assert answer and answer == stored["content"][0]["text"].strip()
    assert stored["api"] == "anthropic-messages" and stored["usage"]["output"]
