import pytest

from supervisor.config.confinement.visibility import VisibilityCheck, is_fit_for
from tests.support.gateway import merged
from tests.support.policy import settings_of

UNCONFINED = {"clawherd": {"agents": {"old": {"confine": False}}}}
READING = {"clawherd": {"defaults": {"readable": ["~"]}}}
SHARING = {"clawherd": {"defaults": {"writable": ["~/media"]}}}


def config(old="", new=None, **more):
    """Each agent is given by its workspace: empty for the usual one, and None for no such agent."""
    given = (("main", ""), ("old", old), ("new", new))
    entries = [{"id": name} | ({"workspace": path} if path else {}) for name, path in given if path is not None]
    return merged({"agents": {"list": entries}}, more)


@pytest.mark.parametrize(
    ("before", "after", "must_wait"),
    [
        (config(), config(new=""), False),
        (config(), config(old="~/moved", new=""), False),
        (config(), config(old=None, new=""), False),
        (config(**SHARING), config(old="~/moved", new="", **SHARING), False),
        (config(**UNCONFINED), config(old="~/moved", new="~/new", **UNCONFINED), False),
        (config(), config(new="~/new"), False),
        (config(**READING), config(new="~/new", **READING), True),
        (config(**READING), config(new="~/.openclaw/link", **READING), True),
        (config(), config(new="~/.openclaw/workspace-old/inner"), True),
        (config(), config(old=None, new="~/.openclaw/workspace-old"), True),
        (config(old="~/.openclaw/outer/inner"), config(old=None, new="~/.openclaw/outer"), True),
        (config(**UNCONFINED), config(new=""), True),
        (config(**UNCONFINED), config(old=None, new=""), True),
    ],
)
def test_a_new_agent_waits_only_for_a_process_that_is_to_lose_sight_of_it(tmp_path, before, after, must_wait):
    (tmp_path / ".openclaw").mkdir()
    old = settings_of(before, tmp_path).agents["old"]
    (tmp_path / ".openclaw/link").symlink_to(tmp_path / "outside")
    agents = settings_of(after, tmp_path).agents
    assert VisibilityCheck().exposes(old, agents.get("old"), agents["new"]) is must_wait


@pytest.mark.parametrize(
    ("before", "after", "is_fit"),
    [
        (config(), config(agents={"defaults": {"userTimezone": "Asia/Tokyo"}}), True),
        (config(new="~/new"), config(), True),
        (config(), config(new="~/new"), False),
        (config(**SHARING), config(), False),
        (config(**UNCONFINED), config(), False),
        (config(**UNCONFINED), config(old="~/moved", **UNCONFINED), False),
        (config(), config(tools={"fs": {"workspaceOnly": True}}), False),
        (config(), config(agents={"defaults": {"contextInjection": "never"}}), False),
    ],
)
def test_an_old_process_takes_new_turns_only_if_it_was_denied_nothing(before, after, is_fit):
    old, new = (settings_of(each).agents["old"] for each in (before, after))
    assert old.spec != new.spec and is_fit_for(old, new) is is_fit
