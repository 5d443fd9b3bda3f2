"""Telling the model, and through it the owner, why confinement refused something and which setting would allow it."""

import os
import re

from agentproc.confinement.layout import Access, Layout
from agentproc.protocol.confinement import Enforcer, ancestors

_MAX_OUTPUT_CHARS = 4000
_REFUSAL = re.compile(r"Read-only file system|Permission denied|No such file|Directory nonexistent|resource busy", re.I)
_QUOTED_OR_BARE_PATH = re.compile(r"""['"‘`]([^'"’`\n]+)['"’`]|(?<![\w.])(\.{0,2}/[^\s:'"’`]*)|([^\s:]+): [A-Z]""")
_NEEDS_PRIVILEGE = re.compile(
    r"^sudo: |no new privileges|docker\.sock|Docker daemon|connect to (\w+ scope )?bus|are you root|must be root",
    re.I | re.M,
)

# Confinement is a fact about the whole process, so it is kept here and not passed around.
_in_force: tuple[Layout, Enforcer] | None = None


def remember(layout: Layout, enforcer: Enforcer) -> None:
    global _in_force
    _in_force = layout, enforcer


def explain_path(path: str, *, writing: bool) -> str | None:
    """Why this process cannot read or write the absolute `path`, or None if confinement is not the cause."""
    if _in_force is None:
        return None
    layout, enforcer = _in_force
    real = os.path.realpath(path)
    access, settings = layout.access(real), f"clawherd.agents.{layout.plan.agent_id}"
    if layout.rule_for(real) in layout.secrets or (access is Access.HIDDEN and _within_secret(layout, real)):
        return (
            f"Confinement hides {path}: agents are kept from the config, keys and each other's data. "
            f"Only the owner can lift that, with {layout.plan.off_switch}."
        )
    if writing and (reason := layout.fixed.get(folder := os.path.dirname(real))) and real != reason:
        return (
            f"Confinement lets nothing be added, removed or renamed directly in {folder}, to protect {reason}. "
            "Use a folder that is already in it, or ask the owner to keep the two apart."
        )
    if writing and access is not Access.WRITE:
        return (
            f"Confinement keeps {path} read-only: write in the workspace or in $TMPDIR. "
            f"The owner can open it by adding its folder to `{settings}.writable`."
        )
    if access is not Access.HIDDEN:
        return None
    if enforcer == "landlock" and any(real in ancestors(secret) for secret in layout.secrets):
        return f"Confinement by Landlock cannot list {path}, since it holds a hidden folder. Name a path inside it."
    return f"Confinement hides {path}, if it exists. The owner can open it by adding it to `{settings}.readable`."


def explain_output(output: str, cwd: str) -> str | None:
    """Why a command that failed with `output` was refused, or None if nothing points to confinement."""
    if _in_force is None:
        return None
    output = output[-_MAX_OUTPUT_CHARS:]
    if _NEEDS_PRIVILEGE.search(output):
        return (
            "Confinement allows no sudo, Docker or control of services. "
            f"The owner can allow them with {_in_force[0].plan.off_switch}."
        )
    for line in reversed(output.splitlines()):
        if _REFUSAL.search(line) and (explanation := _explain_line(line, cwd)):
            return explanation
    return None


def _explain_line(line: str, cwd: str) -> str | None:
    # The last path is the one refused: the first is often the program that complains.
    names = [match[match.lastindex or 0] for match in _QUOTED_OR_BARE_PATH.finditer(line)]
    if not names or "\0" in names[-1]:
        return None
    path = os.path.join(cwd, names[-1])
    writing = "Read-only" in line or "busy" in line
    return explain_path(path, writing=writing) or (explain_path(path, writing=True) if "denied" in line else None)


def _within_secret(layout: Layout, path: str) -> bool:
    return not layout.secrets.isdisjoint(ancestors(path))
