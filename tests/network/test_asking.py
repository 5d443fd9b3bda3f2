"""Asking an owner to open an address. The only servers are the test's own, on loopback."""

import sys

import pytest

from agentproc.protocol.turns import Notice
from supervisor.features.approvals.requests import AnswerApproval, ListApprovals
from tests.support.fake_model import Reply
from tests.support.gateway import eventually
from tests.support.site import Page, Site

GET = f"{sys.executable} -c 'import sys, urllib.request as web; print(web.urlopen(sys.argv[1]).read())'"


@pytest.fixture
def sites():
    with Site() as first, Site() as second, Site() as third:
        for site in (first, second, third):
            site.pages["/"] = Page(b"the kitchen light is on", "text/plain")
        yield first, second, third


def fetch_twice(site):
    return "exec", {"command": f"{GET} {site.url}/ & {GET} {site.by_address}/; wait", "yieldMs": 60_000}


def at_the_terminal(gateway, call, decision=None):
    """The tool's result, and what the owner was shown. With no `decision`, a question would make this time out."""
    events = []
    gateway.model.script(Reply(calls=[call]), "done")
    turn = gateway.later(gateway.say, "go", on_event=events.append)
    if decision:
        (question,) = eventually(lambda: gateway.call(ListApprovals()))
        gateway.call(AnswerApproval(question.id, decision))
    turn.result()
    shown = "\n".join(event.text for event in events if isinstance(event, Notice))
    return gateway.model.requests[-1].tool_results[-1], shown


def test_once_always_and_no(gateway, sites):
    once, always, never = sites
    gateway.start()
    target = always.by_address.removeprefix("http://")
    assert f'add "{target}" to clawherd.agents.main.network.allow' in gateway.use_tool(
        *fetch_twice(always)
    )  # nobody to ask

    result, shown = at_the_terminal(gateway, fetch_twice(always), "allow-always")
    assert result.count("light is on") == 2
    assert shown.count("asks to reach this") == 1 and target in shown
    assert "light is on" in at_the_terminal(gateway, ("web_fetch", {"url": once.url}), "allow-once")[0]
    assert "light is on" in at_the_terminal(gateway, fetch_twice(once))[0]
    assert "The owner denied" in at_the_terminal(gateway, fetch_twice(never), "deny")[0]
    assert "The owner denied" in at_the_terminal(gateway, ("web_fetch", {"url": never.url}))[0]

    gateway.stop()
    gateway.start()
    assert "light is on" in gateway.use_tool(*fetch_twice(always))
    assert "light is on" not in gateway.use_tool(*fetch_twice(always), session="telegram:group:-4")
    assert "light is on" not in gateway.use_tool(*fetch_twice(once))
    (listed,) = gateway.home.json("approvals", "get")["remembered"]
    assert target in listed["command"]
    gateway.home.cli("approvals", "revoke", listed["id"])
    assert "light is on" not in gateway.use_tool(*fetch_twice(always))
