"""Budgets of people and groups, by day and by month."""

from datetime import date

from supervisor.config.models.budgets import BudgetAccount
from tests.channels.drivers.telegram import GROUP, PEOPLE
from tests.support.fake_model import Reply

ALICE, BOB = (f"telegram:{PEOPLE[name]}" for name in ("alice", "bob"))
# A thousand tokens in cost a dollar.
MODELS = [{"id": "swift-1", "cost": {"input": 1000}}, {"id": "deep-2", "cost": {"input": 0}}]
CONFIG = {"models": {"providers": {"acme": {"models": MODELS}}}, "commands": {"ownerAllowFrom": [ALICE]}}
GROUPS = {"groups": {"*": {}}}


def notices(chats):
    chats.wait_for_rest()
    return [text for text in chats.texts() if "has used" in text]


def test_a_month_begins_on_its_first_day():
    starts = [BudgetAccount("agent", "main", period).start(date(2024, 2, 29)) for period in ("daily", "monthly")]
    assert starts == [date(2024, 2, 29), date(2024, 2, 1)]


def test_each_spends_their_own_and_the_owner_is_told_once(telegram, home):
    gateway, model = telegram.gateway, telegram.model
    telegram.start(GROUPS, **CONFIG)
    assert "above 0" in home.cli("people", "set", BOB, "--daily-budget-usd", "nan", status=2).stderr
    home.cli("people", "set", BOB, "--name", "Bob", "--monthly-budget-usd", "2")
    home.cli("people", "set", "--group", f"telegram:{GROUP['id']}", "--daily-budget-tokens", "500")
    home.cli("reload")

    def with_subagent(request):
        if request.last_role == "user" and "delegate" in request.last_text:
            return Reply(calls=[("sessions_spawn", {"task": "count sheep"})], input_tokens=1)
        is_subagents = request.last_role == "user" and "count sheep" in request.last_text
        return Reply("many" if is_subagents else "fine", input_tokens=2000 if is_subagents else 1)

    model.responder = with_subagent
    telegram.say("bob", "delegate")
    assert "Bob has used the monthly budget of $2.00" in telegram.wait_for("has used").text
    telegram.wait_for_rest()
    telegram.say("bob", "again")
    telegram.wait_for("clawherd.people.Bob.monthlyBudgetUsd", "bob")
    telegram.say("bob", "/usage")
    usage = telegram.wait_for("Monthly budget of Bob: $2.00 of $2.00", "bob").text
    assert "Agent" not in usage
    telegram.ask("and I?", "You may")
    model.script(Reply("So may the group", input_tokens=500))
    telegram.say("bob", "and we?", group=True, mention=True)
    telegram.wait_for("So may the group", "group")
    telegram.say("alice", "more", group=True, mention=True)
    telegram.wait_for("daily budget of 500 tokens", "group")
    assert len(notices(telegram)) == 2
    assert "$2.00 of $2.00" in home.cli("status").stdout

    # After a restart nobody is told again, and a free fallback answers both.
    gateway.stop()
    rows = {row["person"]: row["input"] for row in home.json("models", "usage", "--by", "person")["rows"]}
    assert rows["Bob"] >= 2000 and rows[f"group telegram:{GROUP['id']}"] == 500
    own = home.json("config", "get", "clawherd")
    fallback = {"defaults": {"model": {"primary": "acme/swift-1", "fallbacks": ["acme/deep-2"]}}}
    telegram.start(GROUPS, **CONFIG, clawherd=own, agents=fallback)
    for number, (person, group, expected) in enumerate(
        [("bob", False, "deep-2"), ("bob", True, "deep-2"), ("alice", False, "swift-1")]
    ):
        telegram.ask("hello", f"answer {number}", person, group=group, mention=group)
        assert model.requests[-1].model == expected
    assert len(notices(telegram)) == 2

    # It runs out within a turn.
    telegram.reload(GROUPS, **CONFIG, clawherd={"defaults": {"monthlyBudgetUsd": 50}}, agents=fallback)
    model.script(Reply(calls=[("read", {"path": "SOUL.md"})], input_tokens=50_000))
    telegram.ask("read it", "I have read it")
    assert [request.model for request in model.requests[-2:]] == ["swift-1", "deep-2"]
    assert "acme/deep-2 answers" in notices(telegram)[-1]
