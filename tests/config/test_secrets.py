import pytest

from supervisor.config.loading.loader import inspect_settings
from supervisor.config.problems import ConfigError


def with_token(token, **providers):
    return {"gateway": {"auth": {"token": token}}, "secrets": {"providers": providers}}


def test_variables_come_from_the_process_then_credentials_then_dotenv_then_the_config(home, load):
    credentials = home.path / "credentials"
    credentials.mkdir()
    for name in "AB":
        (credentials / name).write_text("credential\n")
    config = with_token("${A} ${B} ${C} ${D} $${E} ${lower}") | {"env": {"vars": dict.fromkeys("ABCD", "inline")}}
    dotenv = "\ufeffC='dot$env'\r\n# note\r\nexport A=dot\r\nB=dot\r\n"
    settings = load(config, {".env": dotenv}, A="process", CREDENTIALS_DIRECTORY=str(credentials))
    assert settings.http.secret == "process credential dot$env inline ${E} ${lower}"


def test_a_variable_is_text_and_never_syntax(load):
    hostile = '", "mode": "none", "x": "${OTHER}'
    assert load(with_token("${A}"), A=hostile).http.secret == hostile


def test_an_unset_variable_is_an_error_but_not_for_those_who_only_look(home, refusal):
    problem = refusal(with_token("${MISSING}"), MISSING="")
    assert problem.path == "gateway.auth.token"
    assert "MISSING is not set" in problem.message
    assert inspect_settings(home.paths, {}).default_agent == "main"


def test_no_command_acts_on_a_path_with_an_unset_variable(home):
    home.write_config({"agents": {"defaults": {"workspace": "${DISK}/w"}}})
    with pytest.raises(ConfigError, match="DISK is not set"):
        inspect_settings(home.paths, {})


def test_what_is_switched_off_needs_no_secret(load):
    settings = load({"channels": {"telegram": {"enabled": False, "botToken": "${MISSING}"}}})
    assert settings.config.channels["telegram"].enabled is False


@pytest.mark.parametrize("token", ["${KEY}", "$KEY", {"source": "env", "provider": "default", "id": "KEY"}])
def test_a_secret_from_the_environment_is_known_for_masking(load, token):
    settings = load(with_token(token), KEY="marker")
    assert settings.http.secret == "marker"
    assert "marker" in settings.secrets


def test_a_channels_token_file_is_hidden_from_agents(home, load):
    (home.path / "token").write_text("1:marker")
    settings = load({"channels": {"telegram": {"tokenFile": "~/token"}}})
    assert str(home.path / "token") in settings.agent().spec.confinement.hidden


def test_a_secret_in_a_file(home, load, refusal):
    store = {"source": "file", "path": "~/.openclaw/keys"}
    files = {"keys": '{"a/b": {"list": ["marker"]}}'}
    config = with_token({"source": "file", "provider": "store", "id": "/a~1b/list/0"}, store=store)
    settings = load(config, files)
    assert settings.http.secret == "marker"
    assert str(home.state / "keys") in settings.files
    (home.state / "keys").chmod(0o644)
    assert "chmod 600" in refusal(config).message
    assert "holds no text at /a~1b/list/0" in refusal(config, {"keys": "{}"}).message
    store["mode"] = "singleValue"
    assert load(config, {"keys": "\ufeffwhole\r\n"}).http.secret == "whole"


@pytest.fixture
def by_command(home):
    def by_command(script, **options):
        store = {"source": "exec", "command": str(home.state / "fetch"), "timeoutMs": 60_000} | options
        reference = {"source": "exec", "provider": "store", "id": "a/b"}
        return with_token(reference, store=store), {"fetch": f"#!/bin/sh\n{script}\n"}

    return by_command


def test_a_command_gets_the_request_and_only_the_variables_that_it_is_passed(home, load, by_command):
    script = f"""cat > {home.path}/request; echo '{{"protocolVersion": 1, "values": {{"a/b": "'$PASSED$OTHER'"}}}}'"""
    assert load(*by_command(script, passEnv=["PASSED"]), PASSED="marker", OTHER="leak").http.secret == "marker"
    request = home.path / "request"
    assert request.read_text() == '{"protocolVersion":1,"provider":"store","ids":["a/b"]}'
    request.unlink()
    inspect_settings(home.paths, {})
    assert not request.exists()


def test_a_command_may_print_the_bare_secret(load, by_command):
    assert load(*by_command("echo 12345", jsonOnly=False)).http.secret == "12345"


@pytest.mark.parametrize(
    ("script", "options", "words"),
    [
        ("echo marker", {}, "did not answer in JSON"),
        ("echo marker >&2; exit 3", {}, "failed with status 3"),
        ("sleep 600", {"timeoutMs": 50}, "did not answer in time"),
        ("yes marker", {}, "maxOutputBytes"),
        ("echo {}", {}, "gave no value for a/b"),
        ("echo marker", {"trustedDirs": ["/usr/bin"]}, "outside its provider's trustedDirs"),
    ],
)
def test_a_failing_command_is_named_and_its_output_is_not(refusal, by_command, script, options, words):
    message = refusal(*by_command(script, **options)).message
    assert words in message
    assert "marker" not in message
