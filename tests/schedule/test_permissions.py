import msgspec
import pytest

from agentproc.protocol.frames import CallFailed
from supervisor.config.people.household import Household
from supervisor.features.schedule.editing import changed_job, new_job
from supervisor.features.schedule.jobs import Rights
from supervisor.features.schedule.ownership import resolve_job
from supervisor.features.schedule.permissions import check_rights, tool_limit
from supervisor.features.toolbox import available_tools


def made_in_sandbox(settings, **fields):
    job = new_job({"schedule": {"at": "1h"}, "payload": {"message": "x"}, **fields}, settings, 0)
    job.session_key, job.rights = "agent:main:trip", Rights(tools=frozenset({"read", "cron"}), sandboxed=True)
    return job


def check(settings, job):
    household = Household(settings, {})
    check_rights(household, resolve_job(household, job), job)


def test_a_job_never_leaves_its_makers_sandbox(settings_for):
    settings = settings_for({"agents": {"defaults": {"sandbox": {"mode": "non-main"}}}})
    check(settings, made_in_sandbox(settings))
    with pytest.raises(CallFailed, match="would now run on the host"):
        check(settings, made_in_sandbox(settings, sessionTarget="session:main"))
    settings = settings_for()
    with pytest.raises(CallFailed, match="would now run on the host"):
        check(settings, made_in_sandbox(settings))


def test_no_field_of_a_job_widens_its_rights(settings_for):
    settings = settings_for()
    patch = {"payload": {"toolsAllow": ["group:fs", "exec"]}, "rights": {"tools": None}, "id": "other"}
    job = changed_job(old := made_in_sandbox(settings), patch, settings, 0)
    assert (tool_limit(job), job.rights, job.id) == ({"read"}, old.rights, old.id)


def test_the_tools_take_little_of_each_request(settings_for):
    settings = settings_for()
    tools = available_tools(settings, settings.agent())
    ours = [tools[name].definition for name in ("cron", "gateway", "memory_search", "memory_get")]
    assert len(msgspec.json.encode(ours)) < 2100
