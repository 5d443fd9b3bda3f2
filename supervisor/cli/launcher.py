"""The Debian package's `clawherd` command. Run by root, it acts on the system service, as the service's user."""

import os
import pwd
import sys
from contextlib import suppress
from pathlib import Path

from supervisor.base import debian_package as package
from supervisor.cli.spelling import manages_the_service, respelled
from supervisor.config.paths import Paths

_PLACES = ("OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH")
_KEPT_PREFIXES = (*_PLACES, "TERM", "COLORTERM", "NO_COLOR", "COLUMNS", "HF_", "OLLAMA_HOST", "LLAMA_ARG_")
_HANDOVER_SECONDS = 5


def main() -> int:
    words = respelled(sys.argv[1:])
    if os.geteuid() == 0:
        service, variables = pwd.getpwnam(package.USER), _read_environment_file()
        if _means_the_service(service, variables):
            os.environ[package.FOR_SERVICE] = "1"
            if words[:1] == ["migrate"]:
                words += _prepare_migration(service, variables, words)
            if not _needs_root(words):
                _run_as(service, variables, words)
    elif _is_a_first_use(words):
        print("clawherd: this is your own set-up; `sudo clawherd` reaches the system service.", file=sys.stderr)

    from supervisor.cli.main import main as run_command

    return run_command()


def _means_the_service(service: pwd.struct_passwd, variables: dict[str, str]) -> bool:
    """Root may name another set-up, with OpenClaw's variables."""
    named = [Path(path).resolve() for name in _PLACES if (path := os.environ.get(name)) and path != variables.get(name)]
    return not named or any(path.is_relative_to(Path(service.pw_dir).resolve()) for path in named)


def _is_a_first_use(words: list[str]) -> bool:
    """Someone who came from OpenClaw has a state directory, but nothing of ours in it."""
    needs_state = words and not words[0].startswith(("-", "completion", "extras"))
    return bool(needs_state) and not os.path.exists(Paths.find().own)


def _needs_root(words: list[str]) -> bool:
    return words[:1] == ["extras"] or manages_the_service(words)


def _prepare_migration(service: pwd.struct_passwd, variables: dict[str, str], words: list[str]) -> list[str]:
    """The service's user can neither enter the source's home nor stop the service, so others are started that can."""
    from supervisor.base.errors import UserError
    from supervisor.cli.main import build_parser
    from supervisor.cli.migration.link import start_sender
    from supervisor.cli.migration.pausing import stand_by

    source = build_parser(words).parse_args(words).source
    pauser = stand_by()
    try:
        line = start_sender(source, Paths.find(_service_environment(service) | variables))
    except (UserError, OSError) as error:
        sys.exit(f"clawherd: {error}")
    os.set_inheritable(line, True)
    os.set_inheritable(pauser, True)
    return ["--sender", str(line), "--pauser", str(pauser)]


def _run_as(service: pwd.struct_passwd, variables: dict[str, str], words: list[str]) -> None:
    """Replace this process, so that nothing of root's is left in it."""
    environ = _service_environment(service) | variables
    if words[:1] in (["start"], ["onboard"], ["setup"]) and not {"-h", "--help"} & set(words):
        from supervisor.base import extras
        from supervisor.cli.service import systemctl

        if words[0] != "setup":
            systemctl.start_if_possible()
        environ |= extras.stand_by("local")
    if package.CREDENTIALS.is_dir():
        environ["CREDENTIALS_DIRECTORY"] = str(package.CREDENTIALS)
    os.initgroups(service.pw_name, service.pw_gid)
    os.setgid(service.pw_gid)
    os.setuid(service.pw_uid)
    os.umask(0o077)
    try:
        os.chdir(os.getcwd())
    except OSError:
        os.chdir(service.pw_dir)
    if variables:
        _hand_over(variables, Paths.find(environ))
    os.execve(sys.executable, [sys.executable, "-I", "-m", "supervisor", *words], environ)


def _read_environment_file() -> dict[str, str]:
    if not package.ENVIRONMENT_FILE.exists():
        return {}
    from dotenv import dotenv_values

    with package.ENVIRONMENT_FILE.open(encoding="utf-8-sig", errors="replace") as file:
        values = dotenv_values(stream=file, interpolate=False)
    return {name: value for name, value in values.items() if value is not None}


def _service_environment(service: pwd.struct_passwd) -> dict[str, str]:
    """No key of the caller's passes: a config that needed it would fail in the service."""
    from supervisor.gateway.processes.environment import clean_environment

    kept = {name: value for name, value in os.environ.items() if name.startswith(_KEPT_PREFIXES)}
    account = {"HOME": service.pw_dir, "USER": service.pw_name, "LOGNAME": service.pw_name, "SHELL": "/bin/bash"}
    return clean_environment() | kept | account | {"PATH": "/usr/local/bin:/usr/bin:/bin", package.FOR_SERVICE: "1"}


def _hand_over(variables: dict[str, str], paths: Paths) -> None:
    """Any command may lead to a reload, which must then see the variables that the command saw."""
    from agentproc.protocol.frames import CallFailed
    from supervisor.features.systemd.requests import SetVariables
    from supervisor.gateway.control.client import call_gateway

    with suppress(CallFailed, OSError):  # A command that needs the gateway will say that it is away.
        call_gateway(paths, SetVariables(variables), timeout=_HANDOVER_SECONDS)
