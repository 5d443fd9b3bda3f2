import pytest


@pytest.mark.parametrize(
    ("texts", "structured", "seen"),
    [
        (["Found 1 chat"], {"chats": [{"name": "Küche"}]}, 'Found 1 chat\n{"chats":[{"name":"Küche"}]}'),
        ([], {"a": 1}, '{"a":1}'),
        ([], {}, "{}"),
        (["Done"], None, "Done"),
        (['{\n "b": "\\u00fc", "a": 1}'], {"a": 1, "b": "ü"}, '{\n "b": "\\u00fc", "a": 1}'),
        (["Here:", '{"a": 1}'], {"a": 1}, 'Here:\n{"a": 1}'),
        (["warm"], {"result": "warm"}, "warm"),
        (["21"], {"result": 21}, "21"),
        (["a", "b"], {"result": ["a", "b"]}, "a\nb"),
        (['{"a": 1}', '{"a": 2}'], {"result": [{"a": 1}, {"a": 2}]}, '{"a": 1}\n{"a": 2}'),
        (["x" * 50], {"content": "x" * 50, "size": 50}, "x" * 50 + '\n{"size":50}'),
        (["3"], {"open": 3, "closed": 4}, '3\n{"open":3,"closed":4}'),
        (['{"ok": false}'], {"ok": False, "log": "line 3"}, '{"ok": false}\n{"ok":false,"log":"line 3"}'),
    ],
)
def test_the_model_sees_text_and_structured_content_once(texts, structured, seen):
    from mcp import types

    from supervisor.features.mcp.results import result_of

    content = [types.TextContent(text=text) for text in texts]
    assert result_of(types.CallToolResult(content=content, structured_content=structured)).content[0].text == seen
