"""With the real Go library."""

import asyncio
import signal
import subprocess
import sys

import pytest
from neonize import exc

from supervisor.channels.connector import Account
from supervisor.channels.errors import AccountFailed, OutcomeUnknown, Rejected, TryLater
from supervisor.channels.networks.whatsapp.connector import WhatsAppConnector
from supervisor.channels.networks.whatsapp.device import stored_login
from supervisor.channels.networks.whatsapp.ids import Login
from supervisor.channels.networks.whatsapp.network import WhatsAppConfig
from tests.channels.whatsapp.offline import link, start_offline

LOGIN = Login("+15550100", "900100@lid")


def test_a_login_is_whole_after_a_kill_in_the_middle_of_a_save(tmp_path):
    link(folder := tmp_path / "ä #1?")
    before = (folder / "login.db").read_bytes()
    # The small cache makes SQLite write to the file before the commit.
    save = """import os, sqlite3, sys
store = sqlite3.connect(sys.argv[1])
store.execute("PRAGMA cache_size = 1")
store.execute("UPDATE whatsmeow_device SET jid = 'torn@lid', adv_details = zeroblob(1000000)")
os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", save, folder / "login.db"]).returncode == -signal.SIGKILL
    assert (folder / "login.db").read_bytes() != before
    assert stored_login(folder) == LOGIN


def test_a_damaged_login_names_the_remedy(tmp_path):
    (tmp_path / "login.db").write_bytes(b"no database" * 100)
    connector = WhatsAppConnector(Account("default", WhatsAppConfig(), tmp_path, tmp_path))
    with pytest.raises(AccountFailed, match="channels logout"):
        asyncio.run(connector.check())


def test_the_library_does_not_switch_logging_on():
    code = f"import logging, {WhatsAppConnector.__module__}; logging.getLogger('httpx').info('a token')"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr == b""


def test_without_a_network_the_account_keeps_trying(gateway, monkeypatch):
    account = start_offline(gateway, monkeypatch)
    assert (account["state"], account["restarts"]) == ("connecting", 0)
    assert gateway.stop() == 0


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (exc.SendMessageError("failed to send message node: websocket not connected"), TryLater),
        (exc.SendMessageError("failed to get device list: info query timed out"), TryLater),
        (exc.SendMessageError("server returned error 429"), TryLater),
        (exc.SendMessageError("server returned error 463"), Rejected),
        (exc.SendMessageError("failed to get group members: you're not participating in that group"), Rejected),
        (exc.SendMessageError("timed out waiting for message send response"), OutcomeUnknown),
        (exc.SendMessageError("websocket disconnected before message send returned response"), OutcomeUnknown),
        (exc.UploadError("upload failed with status code 503"), TryLater),
        (exc.DownloadError("download failed with status code 410"), Rejected),
    ],
)
def test_errors(error, kind, tmp_path):
    assert type(WhatsAppConnector(Account("default", WhatsAppConfig(), tmp_path, tmp_path)).classify(error)) is kind
