import json
import sqlite3
from contextlib import closing

import pytest

from supervisor.base.errors import UserError
from supervisor.config.loading.loader import settings_from
from supervisor.config.models.access import keys_for
from supervisor.config.models.choice import choose_model
from tests.support.gateway import merged

BASE = {"agents": {"defaults": {"model": "groq/m"}, "list": [{"id": "main"}, {"id": "kids"}]}}


def profile(key, **more):
    return {"type": "api_key", "provider": "groq", "key": key} | more


def store(home, agent, profiles):
    """As OpenClaw 2026.6 keeps them."""
    folder = home.paths.agent_dir(agent)
    folder.mkdir(parents=True)
    with closing(sqlite3.connect(folder / "openclaw-agent.sqlite")) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(
            "CREATE TABLE auth_profile_store (store_key TEXT PRIMARY KEY, store_json TEXT, updated_at INT)"
        )
        row = json.dumps({"version": 1, "profiles": profiles})
        database.execute("INSERT INTO auth_profile_store VALUES ('primary', ?, 0)", [row])


@pytest.fixture
def keys(home):
    def keys(config=None, agent="main", ref="groq/m", **environ):
        settings = settings_from(merged(BASE, config or {}), home.paths, environ)
        found = keys_for(settings, settings.agent(agent), choose_model(settings, settings.agent(agent), ref))
        assert {key.key for key in found} <= settings.secrets
        return [key.key for key in found]

    return keys


def test_keys_from_the_environment(keys):
    assert keys(GROQ_API_KEYS="a, b", GROQ_API_KEY="b", GROQ_API_KEY_2="c", GROQ_API_KEY_FILE="no") == ["a", "b", "c"]
    with pytest.raises(UserError, match="set GROQ_API_KEY or"):
        keys()


def test_an_agents_own_profiles_come_before_those_of_main_and_the_store_is_untouched(home, keys):
    store(home, "main", {"groq:default": profile("main"), "groq:spare": profile("spare")})
    store(home, "kids", {"groq:default": profile(None, keyRef={"source": "env", "provider": "default", "id": "K"})})
    before = {file: file.read_bytes() for file in home.state.rglob("*.sqlite*")}
    assert keys(agent="kids", K="kids", GROQ_API_KEY="env") == ["kids", "spare", "env"]
    assert keys(K="kids") == ["main", "spare"]
    assert {file: file.read_bytes() for file in home.state.rglob("*.sqlite*")} == before


def test_an_order_a_key_in_the_config_and_a_pin_each_stand_alone(home, keys):
    store(home, "main", {f"groq:{name}": profile(name) for name in "abc"})
    written = {"models": {"providers": {"groq": {"apiKey": "config"}}}}
    assert keys({"auth": {"order": {"groq": ["groq:c", "groq:a"]}}}, GROQ_API_KEY="env") == ["c", "a"]
    assert keys(written, GROQ_API_KEY="env") == ["config"]
    assert keys(written, ref="groq/m@b") == keys(ref="groq/m@groq:b") == ["b"]
    with pytest.raises(UserError, match="no auth profile 'd'"):
        keys(ref="groq/m@d")


def test_what_cannot_be_used_is_named(home):
    profiles = {
        "o": profile(None, type="oauth"),
        "t": profile(None, type="token", token="x", expires=1),
        "k": profile("k"),
    }
    for agent, name, text in (
        ("main", "auth-profiles.json", json.dumps({"profiles": profiles})),
        ("kids", "openclaw-agent.sqlite", "damaged" * 99),
    ):
        home.paths.agent_dir(agent).mkdir(parents=True)
        (home.paths.agent_dir(agent) / name).write_text(text)
    settings = settings_from(BASE, home.paths)
    assert [key.key for key in settings.agent("kids").credentials["groq"]] == ["k"]
    assert [problem.path for problem in settings.warnings] == ["auth.profiles.o", "auth.profiles.t", "auth"]
