import signal
import subprocess

import pytest

from supervisor.base import machine
from supervisor.base.errors import UserError
from supervisor.config.models import embedded as catalog
from supervisor.features.embedded import weights
from tests.support.gateway import CLAWHERD, TIMEOUT
from tests.support.terminal import at_terminal, exit_status

BEST, NEXT, *_ = weights.fitting(machine.memory_bytes())
CONTENT = b"GGUF" * 50_000
EXABYTE = 10**18


def stored(home):
    return {file.name: file.read_bytes() for file in catalog.store(home.paths).rglob("*") if file.name != ".lock"}


def test_the_best_model_that_fits_is_downloaded_once_with_a_progress_bar(home, hub):
    hub.offer(BEST.repository, BEST.gguf, CONTENT)
    with at_terminal(home, "setup", "--wizard") as terminal:
        terminal.expect_exact("100%|")
        assert exit_status(terminal) == 0
    assert home.json("setup", "--wizard")["model"] == f"embedded/{BEST.id}"
    assert (hub.downloads, stored(home)) == ([BEST.gguf], {f"{BEST.id}.gguf": CONTENT})


@pytest.mark.parametrize(("size", "reason"), [(None, "Hugging Face answered 404"), (EXABYTE, "MB free")])
def test_it_steps_down_and_says_why(home, hub, size, reason):
    if size:
        hub.offer(BEST.repository, BEST.gguf, CONTENT, size)
    hub.offer(NEXT.repository, NEXT.gguf, CONTENT)
    said = home.cli("setup", "--wizard").stderr.splitlines()
    assert said[0].startswith(f"Cannot get {BEST.id}") and reason in said[0]
    assert said[-1].startswith(f"The model is embedded/{NEXT.id}")
    assert hub.downloads == [NEXT.gguf]


def test_no_network_is_one_line(home, closed_port):
    home.write_config("{}")
    home.env["HF_ENDPOINT"] = f"http://127.0.0.1:{closed_port}"
    (line,) = home.cli("start", "--message", "hello", status=1).stderr.splitlines()
    assert "cannot be reached" in line and "--model FILE.gguf" in line


def test_a_full_disk_is_one_line(home, hub):
    home.write_config("{}")
    for model in catalog.LADDER:
        hub.offer(model.repository, model.gguf or "model.safetensors", CONTENT, EXABYTE)
    (line,) = home.cli("start", "--message", "hello", status=1).stderr.splitlines()
    assert "MB free" in line
    assert (hub.downloads, stored(home)) == ([], {})


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_download_is_never_taken_for_a_model(home, hub, how):
    hub.offer(BEST.repository, BEST.gguf, CONTENT)
    hub.flowing.clear()
    with subprocess.Popen([CLAWHERD, "setup", "--wizard"], env=home.env, stdin=subprocess.DEVNULL) as setup:
        assert hub.stalled.wait(TIMEOUT)
        setup.send_signal(how)
    hub.flowing.set()
    assert "embedded" not in home.config.read_text()
    home.cli("setup", "--wizard")
    assert stored(home) == {f"{BEST.id}.gguf": CONTENT}


def test_a_download_that_cannot_be_converted_is_not_kept(home, hub):
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
        hub.offer(catalog.LADDER[-1].repository, name, b"<html>Sign in to this network</html>")
    home.cli("setup", "--wizard", status=1)
    assert stored(home) == {}


def test_a_folder_gives_its_one_model(tmp_path):
    for name in ("mmproj-F16.gguf", "m-00001-of-00002.gguf", "m-00002-of-00002.gguf"):
        (tmp_path / name).touch()
    assert weights.adopt(tmp_path, tmp_path, print).name == "m-00001-of-00002.gguf"
    (tmp_path / "other.gguf").touch()
    with pytest.raises(UserError, match="several models"):
        weights.adopt(tmp_path, tmp_path, print)


def test_without_the_extra_one_line_says_how_to_install_it(home, tmp_path):
    home.write_config("{}")
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['xllamacpp'] = None")
    home.env["PYTHONPATH"] = str(tmp_path)
    (line,) = home.cli("start", "--message", "hello", status=1).stderr.splitlines()
    assert "pip install '.[local]'" in line
