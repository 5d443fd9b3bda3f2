"""Having commands trust the proxy that adds keys, beside the authorities that they already trust."""

import contextlib
import os
from pathlib import Path

# OpenSSL and Go, curl, Requests, pip, git, Node, Deno and the AWS tools.
_VARIABLES = (
    *("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO"),
    *("NODE_EXTRA_CA_CERTS", "DENO_CERT", "AWS_CA_BUNDLE"),
)
_SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem")
_BUNDLE = Path("/dev/shm/.ca-certificates.crt")


def trust(authority: str) -> None:
    """For the programs that this process starts. It must have a `/dev/shm` of its own. `authority` is in PEM."""
    sources = dict.fromkeys(filter(None, map(os.environ.get, _VARIABLES)))
    if "SSL_CERT_FILE" not in os.environ:
        sources |= dict.fromkeys(list(filter(os.path.exists, _SYSTEM_BUNDLES))[:1])
    certificates = [authority.encode()]
    for source in sources:
        with contextlib.suppress(OSError):
            certificates.append(Path(source).read_bytes())
    _BUNDLE.write_bytes(b"\n".join(certificates))
    os.environ.update(dict.fromkeys(_VARIABLES, str(_BUNDLE)))
