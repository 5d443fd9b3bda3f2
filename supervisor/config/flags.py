"""What `clawherd gateway` was told on its command line. That stands above the file, and is checked as the file is."""

from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from supervisor.config.file.sources import Unreadable, read_text
from supervisor.config.problems import ConfigError, Problem
from supervisor.config.schema.root import Config


class GatewayFlags(msgspec.Struct, frozen=True):
    port: int | None = None
    bind: str | None = None
    auth: str | None = None
    token: str | None = None
    password: str | None = None
    password_file: str | None = None

    def over(self, config: Config) -> Config:
        password = _password_in(self.password_file) if self.password_file else self.password
        mode = self.auth or ("password" if password else "token" if self.token else None)
        auth = replace(config.gateway.auth, **_given(mode=mode, token=self.token, password=password))
        return replace(config, gateway=replace(config.gateway, auth=auth, **_given(port=self.port, bind=self.bind)))

    def unshadowed(self, environ: Mapping[str, str]) -> dict[str, str]:
        """Without the variable that would stand above `--port`."""
        return {name: value for name, value in environ.items() if self.port is None or name != "OPENCLAW_GATEWAY_PORT"}


def _password_in(file: str) -> str:
    try:
        if password := read_text(file).removeprefix("\ufeff").strip():
            return password
        raise Unreadable("it is empty")
    except Unreadable as error:
        raise ConfigError([Problem("", f"cannot read the password: {error}", file=file)]) from None


def _given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}
