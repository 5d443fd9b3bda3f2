"""A small model sets reminders and searches its notes, with few and flat arguments."""

from tests.support.fake_model import Reply


def test_reminders_and_recall(gateway, home, model):
    gateway.start({"agents": {"defaults": {"experimental": {"localModelLean": True}, "userTimezone": "Asia/Tokyo"}}})
    (home.workspace / "memory").mkdir(parents=True, exist_ok=True)
    (home.workspace / "memory" / "2025-01-02.md").write_text("The sledge is in the loft.")
    calls = [
        ("cron", {"text": "Tea", "at": "2h"}),
        ("cron", {"text": "Bins", "at": "07:05", "daily": True}),
        ("cron", {"text": "Never", "at": "20m", "daily": True}),
        ("memory_search", {"query": "sledge"}),
        ("memory_get", {"path": "memory/2025-01-02.md"}),
    ]
    model.script(Reply(calls=calls), "Done.")
    gateway.ask("Go")
    offered = {tool["function"]["name"]: tool["function"]["parameters"] for tool in model.requests[0].body["tools"]}
    assert list(offered["cron"]["properties"]) == ["text", "at", "daily"]
    assert list(offered["memory_search"]["properties"]) == ["query"]
    *_, refused, found, unavailable = model.requests[1].tool_results
    assert "needs a time" in refused
    assert "in the loft" in found
    assert "not available" in unavailable
    schedules = {job["payload"]["text"]: job["schedule"] for job in home.json("cron", "list")["jobs"]}
    assert schedules.keys() == {"Tea", "Bins"}
    assert schedules["Tea"]["kind"] == "at"
    assert schedules["Bins"] == {"kind": "cron", "expr": "5 7 * * *", "tz": "Asia/Tokyo"}
