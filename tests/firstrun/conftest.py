import pytest

from tests.support.fake_hub import FakeHub, refusing_port, serving


@pytest.fixture
def hub():
    with serving(FakeHub()) as fake:
        yield fake


@pytest.fixture
def closed_port():
    with refusing_port() as port:
        yield port


@pytest.fixture
def home(home, hub, closed_port):
    """A machine with no model server, whose Hugging Face is `hub`."""
    home.env |= {
        "HF_ENDPOINT": hub.url,
        "OLLAMA_HOST": f"127.0.0.1:{closed_port}",
        "LLAMA_ARG_PORT": str(closed_port),
        "OPENCLAW_GATEWAY_PORT": "0",
    }
    return home
