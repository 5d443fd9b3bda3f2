"""The certificate that the gateway's port is served with."""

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
    tls, paths = settings.config.gateway.tls, settings.paths
    if not tls.enabled:
        return None
    import ssl

    folder = paths.state / "gateway" / "tls"
    certificate = paths.expand(tls.cert_path) if tls.cert_path else folder / "gateway-cert.pem"
    key = paths.expand(tls.key_path) if tls.key_path else folder / "gateway-key.pem"
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        if tls.auto_generate and not (certificate.exists() or key.exists()):
            _self_sign(certificate, key)
        context.load_cert_chain(certificate, key, password="")  # With none at all, OpenSSL would prompt for one.
    except (OSError, subprocess.CalledProcessError) as error:
        remedy = "certPath and keyPath must name a PEM certificate and its unencrypted key"
        message = f"cannot use {certificate} and {key}: {error}; {remedy}"
        raise ConfigError([Problem("gateway.tls", message)]) from None
    return context


def _self_sign(certificate: Path, key: Path) -> None:
    for file in (certificate, key):
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
    names = f"subjectAltName=DNS:localhost,DNS:{socket.gethostname()},IP:127.0.0.1"
    command = [*_SELF_SIGN.split(), "-addext", names, "-out", str(certificate), "-keyout", str(key)]
    subprocess.run(command, check=True, capture_output=True)
