import shutil

import pytest

from tests.network.isolated.enter import AUTHORITIES
from tests.network.isolated.servers import Hosts


@pytest.fixture(scope="session")
def _hosts(tmp_path_factory):
    return Hosts(tmp_path_factory.mktemp("hosts"))


@pytest.fixture
def hosts(_hosts, gateway):
    """The gateway, and so its commands, trust their certificate."""
    _hosts.requests.clear()
    _hosts.names.asked.clear()
    trusted = shutil.copy(_hosts.certificate, AUTHORITIES)
    names = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS")
    gateway.home.env |= dict.fromkeys(names, trusted)
    return _hosts
