import pytest

from supervisor.config.policy.narrowing import narrowed_by
from tests.support.policy import settings_of


def boxed(access="rw", **docker):
    return {"agents": {"defaults": {"sandbox": {"mode": "all", "workspaceAccess": access, "docker": docker}}}}


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [
        ({}, boxed()),
        ({}, {"tools": {"fs": {"workspaceOnly": True}}}),
        (boxed(binds=["/srv/a:/a"]), boxed()),
    ],
)
def test_only_taking_folders_away_stops_a_turns_file_tools(wide, narrow):
    assert narrowed_by(settings_of(wide), settings_of(narrow), "main", "agent:main:main")
    assert not narrowed_by(settings_of(narrow), settings_of(wide), "main", "agent:main:main")


def test_other_mounts_stop_them_and_other_settings_do_not():
    old = settings_of(boxed())
    stops = [narrowed_by(old, settings_of(new), "main", "x") for new in (boxed("none"), boxed("ro"), boxed(cpus=1))]
    assert list(map(bool, stops)) == [True, True, False]
