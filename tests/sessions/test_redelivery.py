"""An input that comes again after a crash is answered once."""

from types import SimpleNamespace

import pytest

from agentproc.protocol.models import ModelSpec
from agentproc.protocol.turns import ModelChoice, RunTurn, UserInput
from agentproc.runtime import Agent
from agentproc.sessions.store import SessionStore
from agentproc.turn import Turn
from tests.sessions.helpers import KEY, NEVER, add, reply, result, texts, user


class ScriptedTurn(Turn):
    async def ask(self):
        return reply("new answer")


@pytest.mark.parametrize(
    ("stored", "answers"),
    [
        ([], ["new answer"]),
        ([user("a", "a"), reply("looking", "c1"), result("c1")], ["looking", "new answer"]),
        ([user("a", "a"), user("b", "b"), reply("old answer")], ["old answer"]),
        ([user("a", "a"), reply("old answer")], ["old answer", "new answer"]),
        ([user("a", "a"), reply("old answer"), user("b", "b")], ["old answer", "new answer"]),
    ],
)
async def test_each_input_is_stored_once_and_answered_once(spec, stored, answers):
    await add(SessionStore(spec), *stored)
    request = RunTurn("run", KEY, [UserInput(name, name, 0) for name in "ab"], [ModelChoice(ModelSpec("p", "m"), ())])
    agent = Agent(spec, None, None, SimpleNamespace(save_attachment=pytest.fail))
    async with SessionStore(spec).open(KEY, NEVER) as session:
        outcome = await ScriptedTurn(agent, request, session, None).run()
    assert outcome.texts == answers
    assert [text for text in texts(session.messages) if text in ("a", "b")] == ["a", "b"]
