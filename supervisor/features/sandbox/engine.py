"""The Docker Engine, through the `docker` package. Every method blocks, and fails with a `UserError`."""

import contextlib
import os
import select
import socket
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from supervisor.base.errors import UserError

if TYPE_CHECKING:
    from docker import APIClient
    from requests import Response

_SYSTEM_SOCKET = "/var/run/docker.sock"
_TIMEOUT = 60


class EngineError(UserError):
    """The engine, or its client, does not take a request."""


class Missing(EngineError):
    """The engine has no such container or image."""


def engine_address() -> str:
    rootless = f"{os.environ.get('XDG_RUNTIME_DIR') or f'/run/user/{os.geteuid()}'}/docker.sock"
    return os.environ.get("DOCKER_HOST") or f"unix://{rootless if os.path.exists(rootless) else _SYSTEM_SOCKET}"


class EventWatch:
    """Tells, with no request to the engine, whether a container that was running still is."""

    def __init__(self, waiting: "Response") -> None:
        self._waiting = waiting
        self._poll = select.poll()
        self._poll.register(waiting.raw.fileno(), select.POLLIN)

    @property
    def running(self) -> bool:
        return not self._poll.poll(0)

    def close(self) -> None:
        self._waiting.close()


class Engine:
    def __init__(self) -> None:
        self.address = engine_address()

    @cached_property
    def _client(self) -> "APIClient":
        from docker import APIClient

        if not self.address.startswith(("unix://", "tcp://")) or os.environ.get("DOCKER_TLS_VERIFY"):
            raise UserError(f"a sandbox needs a Docker Engine on this machine, not {self.address}; set DOCKER_HOST")
        client = APIClient(self.address, version="auto", timeout=_TIMEOUT)
        client.trust_env = False  # or every request looks for proxies
        return client

    @contextlib.contextmanager
    def api(self) -> Iterator["APIClient"]:
        from docker.errors import APIError, DockerException, NotFound

        client = None
        try:
            yield (client := self._client)
        except NotFound as error:
            raise Missing(f"Docker: {error.explanation}") from None
        except APIError as error:
            raise EngineError(f"Docker: {error.explanation}") from None
        except (DockerException, OSError) as error:
            if client and isinstance(error, DockerException):
                raise EngineError(f"Docker does not take that value: {error}") from None
            raise UserError(self._unreachable(), "unavailable") from None

    def _unreachable(self) -> str:
        path = self.address.removeprefix("unix://")
        if os.path.exists(path) and not os.access(path, os.W_OK):
            return f"this user may not use Docker at {path}; add it to the group `docker`, or use rootless Docker"
        return (
            f"the sandbox needs Docker, and no engine answers at {self.address}; "
            'install and start Docker, set DOCKER_HOST, or set the agent\'s sandbox.mode to "off"'
        )

    def inspect(self, container: str) -> dict[str, Any] | None:
        with contextlib.suppress(Missing), self.api() as api:
            return dict(api.inspect_container(container))
        return None

    def start(self, container: str) -> None:
        with self.api() as api:
            api.start(container)

    def rename(self, container: str, name: str) -> None:
        with self.api() as api:
            api.rename(container, name)

    def remove(self, container: str) -> None:
        with contextlib.suppress(Missing), self.api() as api:
            api.remove_container(container, v=True, force=True)

    def discard(self, container: str) -> None:
        """For one that removes itself when it stops, and may be doing so. Returns once its name is free."""
        with contextlib.suppress(UserError):
            self.remove(container)
        with contextlib.suppress(Missing), self.api() as api:
            api.wait(container, timeout=_TIMEOUT, condition="removed")

    def watch(self, container: str) -> EventWatch:
        """The engine answers `wait` with headers at once, and with a body when the container stops."""
        with self.api() as api:
            url = f"{api.base_url}/v{api.api_version}/containers/{container}/wait"
            return EventWatch(api.post(url, stream=True, timeout=_TIMEOUT))

    def user_for(self, folder: os.stat_result) -> str:
        """Who to be in a container so as to own `folder`. A rootless engine maps root to the user who runs it."""
        with self.api() as api:
            rootless = "name=rootless" in (api.info().get("SecurityOptions") or ())
        path = self.address.removeprefix("unix://")
        if rootless and folder.st_uid == (os.stat(path).st_uid if os.path.exists(path) else os.geteuid()):
            return "0:0"
        return f"{folder.st_uid}:{folder.st_gid}"

    def execute(self, container: str, argv: list[str], env: dict[str, str], tty: bool) -> tuple[str, socket.socket]:
        """Start a program, and return its id and its streams. What it prints before its first input may be lost."""
        with self.api() as api:
            exec_id: str = api.exec_create(container, argv, stdin=True, tty=tty, environment=env)["Id"]
            stream: Any = api.exec_start(exec_id, tty=tty, socket=True)
            with contextlib.closing(stream._response):
                return exec_id, socket.socket(fileno=os.dup(stream.fileno()))

    def exit_code(self, exec_id: str) -> int | None:
        with self.api() as api:
            code: int | None = api.exec_inspect(exec_id)["ExitCode"]
            return code

    def output_of(self, container: str, argv: list[str]) -> str:
        """It starts on our word, since the `docker` package drops output that comes with the answer's headers."""
        from docker.utils.socket import frames_iter_no_tty

        _, connection = self.execute(container, ["/bin/sh", "-c", 'read -r _; exec "$@"', "-", *argv], {}, tty=False)
        with connection, contextlib.suppress(ConnectionError):
            connection.send(b"\n")
            frames: Any = frames_iter_no_tty(connection)
            return b"".join(data for _, data in frames).decode(errors="replace")
        return ""
