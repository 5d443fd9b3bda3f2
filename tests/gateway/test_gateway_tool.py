import json

import pytest

from supervisor.config.masking import MASK
from supervisor.features.approvals.requests import AnswerApproval, ListApprovals
from tests.support.gateway import TOKEN, eventually


def patch(gateway, raw):
    return gateway.use_tool("gateway", {"action": "config.patch", "raw": json.dumps(raw)})


def test_status_and_the_config_show_no_secret(gateway, model):
    gateway.start()
    assert json.loads(gateway.use_tool("gateway", {"action": "status"}))["agents"][0]["state"] == "running"
    config = gateway.use_tool("gateway", {"action": "config.get"})
    assert json.loads(config)["models"]["providers"]["acme"]["baseUrl"] == model.url
    assert TOKEN not in config and model.key not in config
    assert gateway.use_tool("gateway", {"action": "config.get", "path": "gateway.auth.token"}) == f'"{MASK}"'


@pytest.mark.shared_gateway
def test_a_change_waits_for_the_owner(gateway, home):
    gateway.start({"agents": {"list": [{"id": "main"}, {"id": "other"}]}})
    home.config.write_text(before := f"// mine\n{home.config.read_text()}")
    change = {"agents": {"list": [{"id": "other", "name": "Otto"}]}, "gateway": {"auth": {"token": MASK}}}
    for decision in ("deny", "allow-once"):
        result = gateway.later(patch, gateway, change)
        (approval,) = eventually(lambda: gateway.call(ListApprovals()))
        assert approval.command == """clawherd config set agents.list.1.name '"Otto"'"""
        assert home.config.read_text() == before
        gateway.call(AnswerApproval(approval.id, decision))
        assert ("denied" if decision == "deny" else "saved") in result.result()
    after = home.config.read_text()
    assert after.startswith("// mine") and "Otto" in after and TOKEN in after


def test_a_change_that_cannot_work_bothers_nobody(gateway, home):
    home.env["HOUSE_SECRET"] = "a-variable-that-no-key-uses"
    gateway.start()
    before = home.config.read_text()
    for change, cause in [
        ({"tools": {"dney": ["exec"]}}, 'did you mean "deny"'),
        ({"agents": {"defaults": {"workspase": "/x"}}}, 'did you mean "workspace"'),
        ({"tools": {"$include": "other.json"}}, "$include"),
        ({"hooks": {"token": MASK}}, "masked secret"),
        ({"agents": {"defaults": {"heartbeat": {"activeHours": {"timezone": "${HOUSE_SECRET}"}}}}}, "'***' is not"),
        ([], "must be an object"),
    ]:
        assert cause in patch(gateway, change)
    assert home.config.read_text() == before
