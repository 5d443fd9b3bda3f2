from agentproc.protocol.messages import Text
from tests.support.fake_model import Reply


async def test_a_call_and_its_answer(chat, fake):
    fake.script(Reply("Looking.", calls=[("read", {"path": "menü.txt"})], reasoning="Hm."), "Soup 🍲")
    asked = await chat.say(live=True)
    assert [(call.name, call.arguments) for call in asked.tool_calls] == [("read", {"path": "menü.txt"})]
    assert (await chat.answer_calls(Text("soup"))).text == "Soup 🍲"
    assert fake.requests[1].tool_results == ["soup"]
    assert asked.usage.output == 10
