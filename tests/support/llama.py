"""The real SmolLM2-135M-Instruct, and llama.cpp's real server around it. Mark the tests that use them `llama`."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from supervisor.embedded.catalog import MODELS
from supervisor.embedded.server import ServerSpec, start_server
from supervisor.embedded.weights import fetch_best
from supervisor.errors import UserError

MODEL = MODELS["smollm2-135m"]
_CACHE = Path.home() / ".cache/clawherd-rigs"


def weights():
    """The model's GGUF file, downloaded and converted once for all runs."""
    store = _CACHE / "llama"
    try:
        return fetch_best([MODEL], store, print).file_in(store)
    except UserError as error:
        pytest.skip(str(error))


@contextmanager
def llama_server(context_tokens=8192):
    """The URL of a server that has `/v1/chat/completions` and `/v1/messages`, and takes any model name.

    Its chat template makes the model answer a user by calling the first tool offered.
    """
    command = [sys.executable, __file__, weights(), str(context_tokens)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:"), "llama.cpp did not start"
            yield url
        finally:
            process.kill()


if __name__ == "__main__":
    template = Path(__file__).with_name("tool_calling.jinja").read_text()
    server = start_server(ServerSpec(sys.argv[1], "127.0.0.1", int(sys.argv[2]), threads=1, chat_template=template))
    print(server.listening_address, flush=True)
    sys.stdin.read()  # ends with the tests, however they end
