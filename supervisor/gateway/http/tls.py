"""The certificate that the gateway's port is served with."""

import os
import shutil
import socket
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

from supervisor.config.problems import ConfigError, Problem
from supervisor.config.settings import Settings

if TYPE_CHECKING:
    import ssl

_SELF_SIGN = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 -subj /CN=clawherd"


def tls_context(settings: Settings) -> "ssl.SSLContext | None":
    """None if TLS is off. It blocks, and raises `ConfigError`."""
    if not settings.config.gateway.tls.enabled:
        return None
    import ssl

    certificate, key = _files(settings)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        if _is_to_be_generated(settings):
            _self_sign(certificate, key)
        context.load_cert_chain(certificate, key, password="")  # With none at all, OpenSSL would prompt for one.
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        remedy = "certPath and keyPath must name a PEM certificate and its unencrypted key"
        message = f"cannot use {certificate} and {key}: {error}; {remedy}"
        raise ConfigError([Problem("gateway.tls", message)]) from None
    return context


def tls_problem(settings: Settings) -> Problem | None:
    """Why `tls_context` would fail. It blocks, and generates no certificate."""
    if settings.config.gateway.tls.enabled and _is_to_be_generated(settings):
        for file in _files(settings):
            folder = next(filter(os.path.lexists, file.parents))
            if not (os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)):
                return Problem("gateway.tls", f"{file} does not exist, and cannot be generated in {folder}")
        if not shutil.which("openssl"):
            return Problem("gateway.tls", "there is no certificate, and generating one needs `openssl`")
        return None
    try:
        tls_context(settings)
    except ConfigError as error:
        return error.problems[0]
    return None


def _files(settings: Settings) -> tuple[Path, Path]:
    """The certificate and its key."""
    tls, paths = settings.config.gateway.tls, settings.paths
    folder = paths.state / "gateway" / "tls"
    certificate = paths.expand(tls.cert_path) if tls.cert_path else folder / "gateway-cert.pem"
    return certificate, paths.expand(tls.key_path) if tls.key_path else folder / "gateway-key.pem"


def _is_to_be_generated(settings: Settings) -> bool:
    return settings.config.gateway.tls.auto_generate and not any(map(os.path.exists, _files(settings)))


def _self_sign(certificate: Path, key: Path) -> None:
    for file in (certificate, key):
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
    names = f"subjectAltName=DNS:localhost,DNS:{socket.gethostname()},IP:127.0.0.1"
    command = [*_SELF_SIGN.split(), "-addext", names, "-out", str(certificate), "-keyout", str(key)]
    subprocess.run(command, check=True, capture_output=True)
