import json

import pytest
from playwright.sync_api import expect

from tests.benchmarks.large_home import add_jobs
from tests.support.fake_model import Reply
from tests.support.gateway import TOKEN, eventually
from tests.ui.visitor import press, send

pytestmark = [pytest.mark.chromium, pytest.mark.shared_gateway]

PAGES = ("Overview", "Approvals", "Why?", "Schedule", "Files", "Config", "Logs")


def test_signing_in_by_keyboard_and_out_over_tls(gateway, visitor):
    gateway.start({"gateway": {"tls": {"enabled": True}, "controlUi": {"basePath": "/herd"}}})
    page = visitor.new_page(ignore_https_errors=True)
    page.goto(f"{gateway.url}/herd#code=used")
    expect(page.get_by_role("alert")).to_contain_text("has expired")
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_contain_text("not this gateway's token")
    page.keyboard.press("Control+a")
    page.keyboard.type(f"{TOKEN}\n")
    expect(page.get_by_label("Message", exact=True)).to_be_focused()
    page.keyboard.type("echo this\n")
    expect(page.locator(".assistant")).to_contain_text("echo this")
    assert page.url.startswith("https://")
    assert page.context.cookies() == []
    assert TOKEN not in json.dumps(page.context.storage_state())
    press(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in to clawherd")).to_be_visible()


def test_every_page_fits_a_dark_phone(gateway, visitor):
    gateway.start()
    page = visitor.open(viewport={"width": 360, "height": 700}, is_mobile=True, has_touch=True, color_scheme="dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    for title in PAGES:
        if not (link := page.get_by_role("navigation").get_by_role("link", name=title)).is_visible():
            press(page, "More")
        link.click()
        expect(page.get_by_role("heading", level=1)).to_have_text(title)
        page.locator("main :is(.card, .empty, .editor)").first.wait_for()
        assert page.locator("main").evaluate("main => main.scrollWidth") <= 360, title
        expect(page.get_by_role("alert")).to_have_count(0)
    press(page, "More")
    press(page, "Light or dark")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "light")


def test_the_overview_follows_the_fleet(gateway, visitor, model):
    gateway.start()
    model.script(Reply("hello", input_tokens=1490))
    gateway.ask("hi")
    page = visitor.open("overview")
    card = page.get_by_role("region", name="main")
    expect(card).to_contain_text("1.5K tokens")
    expect(card.locator(".pill")).to_have_text("running")
    expect(page.get_by_text("No chat app is connected")).to_be_visible()
    pid = gateway.agent()["pid"]
    press(card, "Restart")
    expect(page.get_by_text("Restarted main.")).to_be_visible()
    assert gateway.agent()["pid"] not in (pid, None)
    assert gateway.stop() == 0
    expect(page.locator(".offline")).to_be_visible()


def test_why_shows_the_binding_the_sandbox_and_the_filter(gateway, visitor):
    family = {"id": "family", "sandbox": {"mode": "all"}, "tools": {"deny": ["exec"]}}
    binding = {"agentId": "family", "match": {"channel": "telegram", "peer": {"kind": "group", "id": "-7"}}}
    gateway.start({"agents": {"list": [{"id": "main"}, family]}, "bindings": [binding]})
    page = visitor.open("why")
    expect(page.get_by_text("on the host")).to_be_visible()
    page.get_by_role("link", name="A sender").click()
    page.get_by_label("Sender id").fill("42")
    page.get_by_label("Writing in").select_option("group")
    page.get_by_label("Chat id").fill("-7")
    press(page, "Explain")
    expect(page.get_by_text("bindings.0")).to_be_visible()
    expect(page.get_by_text("openclaw-sbx-agent-family")).to_be_visible()
    cells = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name="exec", exact=True)).locator("td")
    expect(cells).to_have_text([*"✓✓✓✓✕", "", "", "", "agents.list.1.tools.deny"])

    page.goto(f"{gateway.url}/#/why?agent=family&session=telegram:group:-7")
    expect(page.get_by_label("Session")).to_have_value("telegram:group:-7")
    expect(page.get_by_text("bindings.0")).to_be_visible()


def test_a_command_is_answered_in_the_chat_or_on_its_page(gateway, visitor, model, home):
    gateway.start({"tools": {"exec": {"security": "allowlist", "ask": "always"}}})
    page = visitor.open()
    model.script(*(Reply(calls=[("exec", {"command": f"touch {name}"})]) for name in ("wanted", "unwanted")), "done")
    send(page, "go")
    expect(page.locator(".request pre")).to_have_text("touch wanted")
    press(page, "Allow once")
    page.get_by_role("link", name="Approvals").click()
    expect(page.locator(".approvals .request pre")).to_have_text("touch unwanted")
    press(page, "Deny")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    model.wait_for_requests(3)
    assert [file.name for file in home.workspace.glob("*wanted")] == ["wanted"]


def test_a_stranger_is_let_in(telegram, visitor):
    telegram.start({"allowFrom": None})
    telegram.say("alice", "hello?")
    eventually(telegram.texts)
    page = visitor.open("approvals")
    expect(page.locator(".request")).to_contain_text("becomes the owner")
    assert page.locator(".request p code").inner_text() in telegram.texts()[0]
    press(page, "Let in")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    telegram.ask("and now?", "Welcome.")


@pytest.mark.own_gateway
def test_whatsapp_is_linked_by_qr_code(whatsapp, gateway, visitor):
    server = whatsapp.network.server
    server.write_store(whatsapp.network.store, linked=False)
    gateway.start()
    page = visitor.open("overview")
    press(page, "Link WhatsApp")
    expect(page.get_by_role("img", name="QR code")).to_be_visible()
    eventually(lambda: gateway.status()["channels"], "the reload that adds the channel")
    server.scan()
    expect(page.get_by_text("Linked as +15550100.")).to_be_visible()
    expect(page.get_by_role("region", name="whatsapp:default").locator(".pill")).to_have_text("running")


def test_a_filter_finds_the_jobs_that_are_not_shown(gateway, visitor, home):
    gateway.configure({})
    add_jobs(home, 70)
    gateway.start()
    page = visitor.open("schedule")
    expect(page.get_by_text("60 of 70 jobs")).to_be_visible()
    page.get_by_label("Filter").fill("JOB-69")
    expect(page.locator(".cards h3")).to_have_text(["job-69"])


@pytest.mark.own_gateway
def test_a_job_is_added_run_changed_and_removed(gateway, visitor, model, home):
    gateway.start()
    page = visitor.open("schedule", timezone_id="Europe/Berlin")
    expect(page.get_by_text("No jobs yet")).to_be_visible()
    press(page, "New job")
    for label, value in {"Name": "Bins", "Cron expression": "at five", "Message": "Which bin is due?"}.items():
        page.get_by_role("textbox", name=label).fill(value)
    press(page, "Save")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_be_visible()
    page.get_by_label("Cron expression").fill("0 17 29 2 *")
    press(page, "Save")
    card = page.get_by_role("region", name="Bins")
    expect(card).to_contain_text("0 17 29 2 * Europe/Berlin")

    model.script("The green one.")
    press(card, "Run now")
    expect(page.locator(".runs li")).to_contain_text("Bins")
    expect(page.locator(".runs li p")).to_contain_text(["no chat", "The green one."])
    expect(card.locator(".pill")).to_have_text("not delivered")
    assert "Which bin is due?" in model.requests[0].last_text

    press(card, "Edit")
    page.get_by_role("combobox", name="When").select_option("every")
    page.get_by_label("Minutes").fill("120")
    press(page, "Save")
    expect(card).to_contain_text("every 2 hours")
    press(card, "Pause")
    expect(card.locator(".pill")).to_have_text("paused")
    (job,) = home.json("cron", "list", "--all")["jobs"]
    assert (job["enabled"], job["schedule"]["everyMs"]) == (False, 7_200_000)
    assert job["payload"]["message"] == "Which bin is due?"

    page.on("dialog", lambda question: question.accept())
    press(card, "Remove")
    expect(page.get_by_text("No jobs yet")).to_be_visible()


def test_a_workspace_file_is_edited_without_losing_the_agents_change(gateway, visitor, home):
    gateway.start()
    (file := home.workspace / "USER.md").write_bytes("\ufeffZoë\r\n".encode())
    page = visitor.open("files")
    page.get_by_role("link", name="USER.md").click()
    text = page.get_by_role("textbox", name="USER.md")
    expect(text).to_have_value("Zoë\n")
    text.fill("Zoë\nlikes tea\n")
    text.press("Control+s")
    expect(page.get_by_text("Saved USER.md.")).to_be_visible()
    assert file.read_bytes() == "\ufeffZoë\r\nlikes tea\r\n".encode()

    file.write_text("the agent's note")
    text.fill("mine")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("has changed since you opened it")
    press(page, "Drop my edits and load it")
    expect(text).to_have_value("the agent's note")

    press(page, "New file")
    page.keyboard.type("memory/notes.md\n")
    expect(page.get_by_role("textbox", name="memory/notes.md")).to_be_visible()
    assert (home.workspace / "memory/notes.md").exists()


def test_the_config_is_validated_previewed_and_applied(gateway, visitor, model, home):
    gateway.start({"agents": {"list": [{"id": "main"}]}})
    before = home.config.read_text()
    page = visitor.open("config")
    text = page.get_by_role("textbox", name="Config")
    shown = text.input_value()
    assert TOKEN not in shown
    assert model.key not in shown

    text.fill(shown.replace('"id": "main"', '"id": "main", tools: {alow: []}'))
    press(page, "Review changes")
    expect(page.get_by_role("alert")).to_contain_text('did you mean "allow"?')
    page.get_by_role("button", name="Go to line").click()
    assert "alow" in text.evaluate("area => area.value.slice(area.selectionStart, area.selectionEnd)")

    change = ('"id": "main"', '"id": "main" }, /* new */ { id: "work"')
    text.fill(shown.replace(*change))
    press(page, "Review changes")
    expect(page.get_by_text("Start agent work")).to_be_visible()
    assert home.config.read_text() == before
    press(page, "Save and apply")
    expect(page.get_by_text("Saved and applied.")).to_be_visible()
    assert home.config.read_text() == before.replace(*change)
    assert "hello" in gateway.ask("hello", agent="work")


@pytest.mark.own_gateway
def test_the_log_is_followed_and_filtered(gateway, visitor):
    gateway.start()
    page = visitor.open("logs")
    expect(page.get_by_text("ready on")).to_be_visible()
    gateway.ask("hi", session="garden")
    page.get_by_label("Filter").fill("GOES TO")
    expect(page.locator(".line:visible")).to_contain_text(["agent:main:garden"])
    expect(page.get_by_text("ready on")).to_be_hidden()
