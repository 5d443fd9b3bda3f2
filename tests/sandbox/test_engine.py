import http.client
import time

import pytest

from supervisor.features.sandbox.engine import Engine

pytestmark = pytest.mark.docker


def test_output_is_whole_though_we_are_slower_than_the_program(engine, monkeypatch):
    container = engine.client.containers.run(
        "rig-base", ["sleep", "600"], name=f"{engine.prefix}slow", detach=True, network_mode="none"
    )
    begin = http.client.HTTPResponse.begin

    def begin_late(response):
        time.sleep(0.5)
        begin(response)

    with monkeypatch.context() as patch:
        patch.setattr(http.client.HTTPResponse, "begin", begin_late)
        assert Engine().output_of(container.id, ["echo", "one  two", "$HOME"]) == "one  two $HOME\n"
