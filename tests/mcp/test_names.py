import re

from hypothesis import given
from hypothesis import strategies as st

from supervisor.config.schema.mcp import McpServerConfig
from supervisor.features.mcp.launch import server_secrets
from supervisor.features.mcp.names import server_prefixes, tool_name


def test_names_are_openclaws():
    prefixes = server_prefixes(["vigil-harbor", "12306", " ", "my db", "My.DB", "x" * 40])
    assert list(prefixes.values()) == ["vigil-harbor", "mcp-12306", "mcp", "my-db", "My-DB-2", "x" * 30]
    assert tool_name("db", "1st.query", set()) == "db__tool-1st-query"


@given(st.lists(st.text(max_size=80) | st.sampled_from(["a", "A", "a" * 70])))
def test_any_names_become_distinct_and_safe(tools):
    taken = set()
    names = [tool_name("db", tool, taken) for tool in tools]
    assert len({name.lower() for name in names}) == len(tools)
    assert all(re.fullmatch(r"db__[A-Za-z][\w-]{0,59}", name, re.ASCII) for name in names)


def test_secrets_are_told_from_other_values():
    env = {"GITHUB_PAT": "one", "DB": "postgres://me:two@db/x", "DATA_PATH": "/srv/data"}
    server = McpServerConfig(env=env, url="https://h/mcp?api_key=three&v=1", headers={"Authorization": "Bearer four"})
    assert set(server_secrets(server)) == {"one", "two", "three", "four", "Bearer four"}
