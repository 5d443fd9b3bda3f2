import msgspec
import pytest

from agentproc.protocol.messages import ToolCall
from agentproc.protocol.tools import AGENT_TOOLS
from agentproc.tools import toolbox
from agentproc.tools.toolbox import summarize


def test_definitions_are_short_plain_and_in_a_fixed_order():
    definitions = toolbox.definitions({"message", *AGENT_TOOLS}, small=False)
    assert tuple(definition.name for definition in definitions) == AGENT_TOOLS
    encoded = msgspec.json.encode(definitions)
    assert len(encoded) < 3300
    assert not any(word in encoded for word in (b"$ref", b"anyOf", b"maxLength", b"minimum", b"null"))
    assert definitions[2].parameters["properties"]["edits"]["items"]["required"] == ["oldText", "newText"]


def test_a_small_model_is_offered_fewer_arguments():
    (definition,) = toolbox.definitions(["exec"], small=True)
    assert list(definition.parameters["properties"]) == ["command"]


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("read", {}, "path"),
        ("read", {"path": "a", "offset": -1}, "offset"),
        ("read", {"path": "a\0b"}, "null"),
        ("write", {"path": "a"}, "content"),
        ("write", {"path": "a", "content": ["x"]}, "content"),
        ("edit", {"path": "a", "edits": []}, "edits"),
        ("edit", {"path": "a", "edits": "not json"}, "edits"),
        ("edit", {"path": "a", "edits": [{"oldText": "", "newText": "x"}]}, "oldText"),
        ("exec", {"command": "x" * 100_001}, "100000"),
        ("exec", {"command": "true", "timeout": "nan"}, "timeout"),
        ("exec", {"command": "a\0b"}, "NUL"),
        ("exec", {"command": "true", "env": {"A=B": "c"}}, "A=B"),
        ("process", {"action": "dance"}, "dance"),
    ],
)
async def test_bad_arguments_are_named_and_change_nothing(tools, workspace, tool, arguments, named):
    assert named in await tools.error(tool, **arguments)
    assert not list(workspace.iterdir())


async def test_other_tools_spellings_are_accepted(tools, workspace):
    await tools.ok("write", file_path="a", content="one\ntwo\n")
    await tools.ok("edit", filePath="a", old_string="one", new_string="1")
    await tools.ok("edit", path="a", edits='[{"oldText": "two", "newText": "2"}]')
    assert await tools.ok("read", path="a", offset="2", limit=None) == "2\n"
    assert await tools.ok("exec", cmd="head -1 a", timeout=5.0) == "1"


def test_a_summary_is_one_short_line():
    assert summarize(ToolCall("1", "read", {"file_path": "notes.md"})) == "read notes.md"
    assert summarize(ToolCall("1", "exec", {"command": "ls\n  pwd"})) == "exec ls pwd"
    assert summarize(ToolCall("1", "apply_patch", {"input": "*** Add File: a\n+x\n*** Delete File: b"})).endswith(
        "a, b"
    )
    assert len(summarize(ToolCall("1", "exec", {"command": "x" * 999}))) == 160
