"""The names that tool lists use: groups, profiles, aliases and wildcards."""

import re
from collections.abc import Iterable
from functools import lru_cache

from supervisor.config.routing.ids import CHANNELS

_SECTIONS = {
    "fs": ("read", "write", "edit", "apply_patch"),
    "runtime": ("exec", "process", "code_execution"),
    "web": ("web_search", "web_fetch", "x_search"),
    "memory": ("memory_search", "memory_get"),
    "sessions": (
        "sessions_list",
        "sessions_history",
        "sessions_send",
        "sessions_spawn",
        "sessions_yield",
        "subagents",
        "session_status",
    ),
    "ui": ("browser", "canvas"),
    "messaging": ("message",),
    "automation": ("cron", "gateway", "heartbeat_respond"),
    "nodes": ("nodes",),
    "agents": ("agents_list", "get_goal", "create_goal", "update_goal", "update_plan", "skill_workshop"),
    "media": ("image", "tts", "image_generate", "music_generate", "video_generate"),
}
MCP_TOOLS = "bundle-mcp"
BUILT_IN = frozenset(tool for tools in _SECTIONS.values() for tool in tools)
GROUPS: dict[str, Iterable[str]] = {
    **{f"group:{name}": tools for name, tools in _SECTIONS.items()},
    "group:openclaw": BUILT_IN - {*_SECTIONS["fs"], "exec", "process", "canvas"},
    # A plugin's id stands for its tools.
    "memory-core": _SECTIONS["memory"],
    MCP_TOOLS: ("*__*",),
}
PLUGINS_GROUP = "group:plugins"
_BUILT_IN_PLUGINS = frozenset({*_SECTIONS["ui"], *_SECTIONS["memory"]})
_ALIASES = {"bash": "exec", "apply-patch": "apply_patch"}

_NOT_FOR_CODING = {"agents_list", "browser", "canvas", "gateway", "heartbeat_respond", "message", "nodes", "tts"}
PROFILES = {
    "minimal": ("session_status",),
    "messaging": ("message", "sessions_list", "sessions_history", "sessions_send", "session_status", "bundle-mcp"),
    "coding": (*sorted(BUILT_IN - _NOT_FOR_CODING), "bundle-mcp"),
    "full": ("*",),
}
SANDBOX_ALLOW = ("group:fs", "exec", "process", "image", "group:sessions")
SANDBOX_DENY = ("browser", "canvas", "nodes", "cron", "gateway", *sorted(CHANNELS))
SUBAGENT_DENY = ("gateway", "agents_list", "session_status", "cron", "sessions_send")
DEEPEST_SUBAGENT_DENY = ("subagents", "sessions_list", "sessions_history", "sessions_spawn")
OWNER_ONLY = ("gateway", "nodes")
HOUSEHOLD_ONLY = ("cron",)
FILE_WRITERS = ("write", "edit", "apply_patch")


def tool_name(typed: str) -> str:
    name = typed.strip().lower()
    return _ALIASES.get(name, name)


def tool_names(typed: Iterable[str] | None) -> tuple[str, ...]:
    return tuple(name for entry in typed or () if (name := tool_name(entry)))


@lru_cache(maxsize=8192)
def covers(entries: tuple[str, ...], tool: str) -> bool:
    """Whether a list of `tool_names` includes a tool, by name, group or wildcard."""
    tool = tool_name(tool)
    if PLUGINS_GROUP in entries and (tool in _BUILT_IN_PLUGINS or tool not in BUILT_IN):
        return True
    return any(_matches(pattern, tool) for entry in entries for pattern in GROUPS.get(entry, (entry,)))


def _matches(pattern: str, tool: str) -> bool:
    if "*" not in pattern:
        return pattern == tool
    return re.fullmatch(".*".join(map(re.escape, re.split(r"\*+", pattern))), tool) is not None
