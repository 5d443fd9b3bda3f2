"""A household with one conversation of each kind, and the tool calls that tests make in them."""

import pytest

from supervisor.config.people.identities import folder_key
from tests.support.fake_model import Reply
from tests.support.gateway import merged

SESSIONS = {
    "owner": "main",
    "member": "telegram:direct:2",
    "guest": "telegram:direct:3",
    "group": "telegram:group:-4",
}
HOLDERS = {"member": "telegram:2", "guest": "telegram:3", "group": "group:telegram:-4"}
PEOPLE = {
    "alice": {"ids": ["telegram:1"], "role": "owner"},
    "bob": {"ids": ["telegram:2"], "role": "member"},
    "carol": {"ids": ["telegram:3"], "role": "guest"},
}
under_both_enforcers = pytest.mark.parametrize("enforcer", ["namespaces", "landlock"])


def household(enforcer="auto", **own):
    return {"clawherd": merged({"confinement": {"enforcer": enforcer}, "people": PEOPLE}, own)}


def root_of(home, who):
    return home.workspace if who == "owner" else home.paths.spaces("main") / folder_key(HOLDERS[who]) / "files"


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def use(gateway, who, *calls, agent="main"):
    """The results of these calls, made in one turn."""
    gateway.model.script(*(Reply(calls=list(calls[at : at + 100])) for at in range(0, len(calls), 100)), "done")
    gateway.ask("go", session=SESSIONS[who], agent=agent)
    return gateway.model.requests[-1].tool_results[-len(calls) :]


def read(path):
    return "read", {"path": str(path)}


def write(path, content="changed"):
    return "write", {"path": str(path), "content": content}
