from tests.support.gateway import TOKEN


def troubles(report):
    found = [finding for finding in report["findings"] if finding["severity"] != "ok"]
    assert all(finding["remedy"] for finding in found)
    return [(finding["topic"], finding["severity"]) for finding in found if finding["topic"] != "disk"]


def test_fix_mends_permissions_and_a_missing_token(gateway, home):
    gateway.start({"gateway": {"auth": None}})
    home.state.chmod(0o755)
    home.config.chmod(0o644)
    assert troubles(home.json("doctor")) == [("permissions", "warning")] * 2 + [("doors", "warning")]
    assert home.config.stat().st_mode & 0o777 == 0o644
    mended = home.json("doctor", "--fix")
    assert (troubles(mended), len(mended["fixed"])) == ([], 3)
    assert (home.state.stat().st_mode & 0o777, home.config.stat().st_mode & 0o777) == (0o700, 0o600)
    assert len(gateway.home.config.read_text().partition('"token": ')[2]) > len(TOKEN)


def test_what_cannot_work_is_an_error_with_its_remedy(gateway, home):
    home.env["DOCKER_HOST"] = f"unix://{home.path}/no-engine.sock"
    gateway.configure(
        {
            "gateway": {"bind": "lan"},
            "agents": {"list": [{"id": "main", "model": "anthropic/claude-sonnet-4-6", "sandbox": {"mode": "all"}}]},
            "channels": {"telegram": {"dmPolicy": "open", "allowFrom": ["*"]}},
            "clawherd": {"agents": {"main": {"confine": False}}},
        }
    )
    found = troubles(home.json("doctor", status=1))
    assert {("keys", "error"), ("docker", "error"), ("channels", "error"), ("confinement", "warning")} <= set(found)
    assert found.count(("doors", "warning")) == 2
    shown = home.cli("doctor", status=1).stdout
    assert "ANTHROPIC_API_KEY" in shown and "install and start Docker" in shown


def test_a_blocked_agent_and_a_broken_config_are_named(gateway, home):
    assert "clawherd onboard" in home.cli("doctor", status=1).stdout
    gateway.start().stop()
    home.workspace.rename(home.path / "unmounted")
    gateway.start()
    assert "main is blocked: the workspace" in home.cli("doctor", status=1).stdout
    home.write_config("{ tools: { denny: [] } }")
    assert "tools.denny" in home.cli("doctor", status=1).stdout
