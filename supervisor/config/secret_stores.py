"""Secrets that are kept in a file, or that a command prints."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from supervisor.config.file.sources import Unreadable, read_text
from supervisor.config.paths import Paths
from supervisor.config.problems import SecretUnavailable
from supervisor.config.schema.secrets import SecretProvider

_OTHERS_ANY = 0o066
_OTHERS_WRITE = 0o022


class _Answer(msgspec.Struct):
    values: dict[str, str] = {}


def from_file(provider: SecretProvider, pointer: str, paths: Paths) -> str:
    """The whole file, or the text at a JSON pointer in it."""
    if not provider.path:
        raise SecretUnavailable('its provider under secrets.providers needs a "path"')
    path = paths.expand(provider.path)
    try:
        text = read_text(str(path), provider.max_bytes).removeprefix("\ufeff")
    except Unreadable as error:
        raise SecretUnavailable(f"cannot read {path}: {error}") from None
    # systemd grants its credentials by an access list, which shows as group permission.
    if not provider.allow_insecure_path and not path.is_relative_to("/run/credentials"):
        _check_owner(path, _OTHERS_ANY, "chmod 600")
    value: Any = text
    if provider.mode == "json":
        try:
            value = msgspec.json.decode(text)
            for step in pointer.split("/")[1:]:
                value = value[int(step) if isinstance(value, list) else step.replace("~1", "/").replace("~0", "~")]
        except msgspec.DecodeError:
            raise SecretUnavailable(f'{path} is not JSON; for a bare secret set mode: "singleValue"') from None
        except (LookupError, TypeError, ValueError):
            value = None
    if not isinstance(value, str) or not value.strip():
        raise SecretUnavailable(f"{path} holds no text at {pointer}")
    return value


def from_command(provider: SecretProvider, name: str, secret_id: str, environ: Mapping[str, str]) -> str:
    command = _trusted_command(provider)
    request = msgspec.json.encode({"protocolVersion": 1, "provider": name, "ids": [secret_id]})
    env = {variable: environ[variable] for variable in provider.pass_env if variable in environ} | provider.env
    try:
        output = _run(command, provider, env, request)
        value = msgspec.json.decode(output, type=_Answer).values.get(secret_id, "")
    except OSError as error:
        raise SecretUnavailable(f"cannot run {command}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError):
        if provider.json_only:
            raise SecretUnavailable(
                f"{command} did not answer in JSON; for a bare secret set jsonOnly: false"
            ) from None
        value = output.decode(errors="replace")
    if not value.strip():
        raise SecretUnavailable(f"{command} gave no value for {secret_id}")
    return value


def _trusted_command(provider: SecretProvider) -> Path:
    if provider.plugin_integration:
        raise SecretUnavailable('a provider with "pluginIntegration" is not supported; give it a "command"')
    written = Path(provider.command or "")
    if not (written.is_absolute() and written.is_file()):
        raise SecretUnavailable(
            'its provider under secrets.providers needs a "command": the absolute path of a program'
        )
    if written.is_symlink() and not provider.allow_symlink_command:
        raise SecretUnavailable(f"{written} is a link; name the program itself, or set allowSymlinkCommand")
    command = written.resolve()
    if provider.trusted_dirs and not any(command.is_relative_to(Path(top).resolve()) for top in provider.trusted_dirs):
        raise SecretUnavailable(f"{command} is outside its provider's trustedDirs")
    if not provider.allow_insecure_path:
        _check_owner(command, _OTHERS_WRITE, "chmod go-w")
    return command


def _check_owner(path: Path, forbidden_bits: int, remedy: str) -> None:
    status = path.stat()
    if os.geteuid() != 0 and status.st_uid not in (0, os.geteuid()):
        raise SecretUnavailable(f"{path} belongs to another user; change its owner, or set allowInsecurePath")
    if status.st_mode & forbidden_bits:
        raise SecretUnavailable(f"{path} is open to other users; run `{remedy}` on it, or set allowInsecurePath")


def _run(command: Path, provider: SecretProvider, env: dict[str, str], request: bytes) -> bytes:
    deadline = time.monotonic() + provider.timeout_ms / 1000
    idle_timeout = (provider.no_output_timeout_ms or provider.timeout_ms) / 1000
    too_slow = SecretUnavailable(f"{command} did not answer in time; raise its provider's timeoutMs")
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([command, *provider.args], env=env, bufsize=0, start_new_session=True, **pipes) as process:
        assert process.stdin and process.stdout
        output = b""
        try:
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.write(request)
            while True:
                if not select.select([process.stdout], [], [], max(0, min(idle_timeout, deadline - time.monotonic())))[
                    0
                ]:
                    raise too_slow
                if not (chunk := process.stdout.read(65536)):
                    break
                if len(output := output + chunk) > provider.max_output_bytes:
                    raise SecretUnavailable(f"{command} printed more than its provider's maxOutputBytes")
            if status := process.wait(max(0.1, deadline - time.monotonic())):
                raise SecretUnavailable(f"{command} failed with status {status}")
        except subprocess.TimeoutExpired:
            raise too_slow from None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    return output
