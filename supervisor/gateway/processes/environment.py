"""The environment that workers start with. It is an allow list, since the gateway's own holds keys."""

import os

_PASSED = frozenset(
    "PATH HOME USER LOGNAME SHELL LANG LANGUAGE TZ SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE "  # noqa: SIM905
    "PIP_CERT GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS".split()
)
_PROXIES = frozenset({"http_proxy", "https_proxy", "all_proxy", "no_proxy"})


def clean_environment() -> dict[str, str]:
    return {"PATH": os.defpath} | {
        name: value
        for name, value in os.environ.items()
        # A proxy address with `@` carries a password.
        if name in _PASSED or name.startswith("LC_") or (name.lower() in _PROXIES and "@" not in value)
    }
