import os
import subprocess
import sys

from supervisor.logs.reader import LogReader
from tests.support.fake_model import Reply
from tests.support.gateway import CLAWHERD


def test_agent_prints_the_answer_and_keeps_the_main_session(gateway, home, model):
    gateway.start()
    model.script("Grüß \x1b]0;title\x07dich", "second", Reply("too long", status=400))
    assert home.cli("agent", "--message", "Hallo").stdout == "Grüß ]0;titledich\n"
    assert home.json("agent", "-m", "again")["text"] == "second"
    assert len(model.requests[-1].texts("user")) == 2
    assert "too long" in home.cli("agent", "-m", "-", input="piped", status=1).stderr
    assert model.requests[-1].last_text.endswith("piped")


def test_mistakes_get_one_line(gateway, home):
    assert "no gateway is running" in home.cli("agent", "-m", "hi", status=1).stderr
    assert home.json("status")["agents"] == []
    gateway.start()
    for args, status, cause in [
        (["agent", "-m", "hi", "--agent", "nobody"], 1, "the agents are main"),
        (["agent", "-m", " "], 2, "empty"),
        (["agent"], 2, "--message"),
        (["frobnicate"], 2, "invalid choice"),
        (["gateway", "--port", "99999"], 2, "not a port"),
    ]:
        (line,) = home.cli(*args, status=status).stderr.splitlines()
        assert cause in line


def test_status_has_the_fields_that_scripts_use(gateway, home):
    gateway.start()
    status = home.json("status")
    (agent,) = status["agents"]
    assert (agent["id"], agent["state"], agent["restarts"], status["channels"]) == ("main", "running", 0, [])
    assert os.path.exists(f"/proc/{agent['pid']}") and agent["memoryBytes"] > 1 << 20
    assert str(agent["pid"]) in home.cli("status").stdout


def test_logs_follow(gateway, home):
    gateway.start()
    with subprocess.Popen([CLAWHERD, "logs", "--follow"], env=home.env, stdout=subprocess.PIPE, text=True) as logs:
        assert any("ready on" in line for line in logs.stdout)
        gateway.ask("hello", session="trip")
        assert any("[routing]" in line and "agent:main:trip" in line for line in logs.stdout)
        logs.terminate()


def test_following_loses_no_line_to_a_rotation(tmp_path):
    def line(number):
        return f'{{"time": 0, "level": "info", "topic": "t", "message": "{number}"}}\n'

    file = tmp_path / "log"
    file.write_text(line(1) + "torn\n" + line(2)[:20])
    reader = LogReader(file)
    assert [entry.message for entry in reader.tail(10)] == ["1"]
    with file.open("a") as more:
        more.write(line(2)[20:])
    file.rename(tmp_path / "log.1")
    file.write_text(line(3))
    assert [entry.message for entry in reader.fresh()] == ["2", "3"]


def test_quick_verbs_load_nothing_heavy(gateway, home):
    gateway.start({"channels": {"telegram": {"enabled": False, "botToken": "1:a"}}})
    for args in (["--help"], ["status"], ["config", "get", "agents"], ["agents", "list"], ["agent", "-m", "hi"]):
        command = [sys.executable, "-X", "importtime", "-m", "supervisor", *args]
        imports = subprocess.run(command, env=home.env, capture_output=True, text=True, check=True).stderr
        loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
        assert "msgspec" in loaded
        assert not loaded & {"trio", "httpx2", "docker", "telegram", "prompt_toolkit", "agentproc.providers"}, args


def test_the_log_masks_the_owners_patterns(gateway, home):
    gateway.start({"logging": {"redactPatterns": [r"CARD-\d+"]}})
    gateway.ask("hello", session="card-4242")
    assert "agent:main:***" in home.cli("logs").stdout
    assert "card-4242" not in gateway.log
    gateway.configure({"logging": {"redactPatterns": ["("]}})
    assert "logging.redactPatterns.0" in home.cli("reload", status=78).stderr
