"""With the real Go library, which is started only where there is no network."""

import asyncio
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from urllib.parse import quote

import pytest
from neonize import exc
from neonize.aioze.client import ClientFactory

from supervisor.channels.connector import Account
from supervisor.channels.errors import AccountFailed, OutcomeUnknown, Rejected, TryLater
from supervisor.channels.networks.whatsapp.connector import WhatsAppConnector
from supervisor.channels.networks.whatsapp.device import Login, stored_login
from supervisor.channels.networks.whatsapp.network import WhatsAppConfig
from tests.support.gateway import eventually
from tests.support.rigs import unavailable

LOGIN = Login("+15550100", "900100@lid")
NO_NETWORK = ["unshare", "--map-current-user", "--net"]


def link(folder):
    """A login in the library's own schema."""
    folder.mkdir(parents=True)
    assert ClientFactory.get_all_devices_from_db(quote(str(folder / "login.db"))) == []
    assert stored_login(folder) is None
    keys = {"noise_key": 32, "identity_key": 32, "signed_pre_key": 32, "signed_pre_key_sig": 64, "adv_key": 32}
    keys |= {"adv_details": 1, "adv_account_sig": 64, "adv_account_sig_key": 32, "adv_device_sig": 64}
    row = {"jid": "15550100:7@s.whatsapp.net", "lid": "900100:7@lid", "registration_id": 1, "signed_pre_key_id": 1}
    row |= {name: b"k" * size for name, size in keys.items()}
    with closing(sqlite3.connect(folder / "login.db")) as store, store:
        store.execute(f"INSERT INTO whatsmeow_device ({','.join(row)}) VALUES ({','.join(f':{n}' for n in row)})", row)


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


def test_without_a_network_the_account_keeps_trying(gateway, home, tmp_path, monkeypatch):
    if subprocess.run([*NO_NETWORK, "true"]).returncode:
        unavailable("no network namespace can be made")
    link(home.paths.own / "channels" / "whatsapp" / "default")
    command = tmp_path / "clawherd"
    inside = f'{sys.executable} -c "from supervisor.cli.main import main; main()"'
    command.write_text(f'#!/bin/sh\nexec {" ".join(NO_NETWORK)} {inside} "$@"\n')
    command.chmod(0o755)
    monkeypatch.setattr("tests.support.gateway.CLAWHERD", str(command))
    gateway.start({"channels": {"whatsapp": {"allowFrom": ["+15550101"]}}})
    eventually(lambda: "dial" in str(gateway.status()["channels"][0]["reason"]), "the failed dial")
    (account,) = gateway.status()["channels"]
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
