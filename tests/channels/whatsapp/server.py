"""WhatsApp and whatsmeow as neonize's Python sees them: its real messages in, its real events out."""

import hashlib
import itertools
import shutil
import site
import socket
import sqlite3
import sys
import threading
import time
import traceback
import venv
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from urllib.parse import unquote

from neonize import events
from neonize.proto import Neonize_pb2 as wire
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message
from neonize.utils.jid import Jid2String, build_jid

GROUP = "120363424282127706@g.us"
# Each person's number and LID.
PEOPLE = {
    "me": ("15550100", "900100"),
    "alice": ("15550101", "900101"),
    "bob": ("15550102", "900102"),
    "mallory": ("15550103", "900103"),
}
NOBODY = build_jid("", "")


def phone(person):
    return build_jid(PEOPLE[person][0])


def lid(person):
    return build_jid(PEOPLE[person][1], "lid")


def filled(message):
    """With an empty value in each required field, as the Go side sends it."""
    for field in message.DESCRIPTOR.fields:
        if field.is_required and field.message_type:
            filled(getattr(message, field.name)).SetInParent()
        elif field.is_required and not message.HasField(field.name):
            setattr(message, field.name, field.default_value)
        elif field.message_type and not field.is_repeated and message.HasField(field.name):
            filled(getattr(message, field.name))
    return message


def _bytes(message):
    return filled(message).SerializeToString()


class FakeWhatsApp:
    def __init__(self):
        self.sent = []  # (id, chat, message)
        self.read = []
        self.presences = []
        self.push_name = "Herd"
        self.files = {}
        self.known_lids = {}  # what the library's store has learnt: LID -> number
        self.connections = 0
        self.next_send = None
        self.faults = []
        self._ids = (f"3EB0{number:018X}" for number in itertools.count(1))
        self._lock = threading.RLock()
        self._line = None
        self._offline = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        assert not self.faults

    def command(self, folder):
        """A `clawherd` command whose processes all use this in the place of the Go library."""
        venv.create(folder, symlinks=True)
        packages = next(folder.glob("lib/python*/site-packages"))
        shutil.copy(Path(__file__).with_name("stand_in.py"), packages)
        lines = [f"import stand_in; stand_in.install({self._listener.getsockname()})"]
        lines += [f"import site; site.addsitedir({path!r})" for path in site.getsitepackages([sys.prefix])]
        (packages / "stand_in.pth").write_text("\n".join(lines))
        script = folder / "bin" / "clawherd"
        script.write_text(f"#!{folder}/bin/python\nfrom supervisor.cli.main import main\nraise SystemExit(main())\n")
        script.chmod(0o755)
        return str(script)

    def write_store(self, path, linked):
        """The real library cannot open this, so it would dial nobody even if it were loaded."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as store, store:
            store.execute("CREATE TABLE IF NOT EXISTS whatsmeow_device (jid, lid)")
            store.execute("DELETE FROM whatsmeow_device")
            if linked:
                store.execute("INSERT INTO whatsmeow_device VALUES ('15550100:7@s.whatsapp.net', '900100:7@lid')")

    def emit(self, event):
        with self._lock:
            if self._line and not self._line.poll():  # Only its end makes it readable.
                if isinstance(event, wire.LogEntry):
                    self._line.send(("debug", _bytes(event)))
                elif (code := events.EVENT_TO_INT[type(event)]) in self._wanted:
                    self._line.send((code, _bytes(event)))
            elif isinstance(event, events.MessageEv | wire.LogEntry):
                self._offline.append(event)

    def announce(self, chat, sender, inside='<enc type="msg" v="2"><!-- 162 bytes --></enc>', **more):
        """Only the first step of a delivery: whatsmeow logs the stanza, with its attributes sorted and not escaped."""
        about = {"from": Jid2String(chat), "id": next(self._ids), "t": int(time.time()), "type": "text"} | more
        about |= {"participant": Jid2String(sender)} if chat.Server == "g.us" else {}
        head = " ".join(sorted(f'{name}="{value}"' for name, value in about.items()))
        self._log(f"<message {head}>{inside}</message>")
        return about["id"]

    def deliver(self, message, chat, sender, other=NOBODY, from_me=False, **more):
        source = {"Chat": chat, "Sender": sender, "SenderAlt": other, "IsFromMe": from_me}
        info = {
            "MessageSource": source,
            "ID": self.announce(chat, sender, **more),
            "Timestamp": int(time.time() * 1000),
        }
        self.emit(events.MessageEv(Info=info, Message=message))
        return info["ID"]

    def withhold(self, sender, why):
        """A message with no content for this device."""
        message_id = self.announce(sender, sender, f'<unavailable type="{why}"/>', type="media")
        info = {"MessageSource": {"Chat": sender, "Sender": sender}, "ID": message_id}
        self.emit(events.UndecryptableMessageEv(Info=info | {"Timestamp": int(time.time() * 1000)}, IsUnavailable=True))
        return message_id

    def keep(self, content):
        path = f"/v/t62/{hashlib.sha256(content).hexdigest()}"
        self.files[path] = content
        return path

    def log_out(self):
        self.write_store(self._store, linked=False)
        self.emit(events.LoggedOutEv(Reason=wire.LOGGED_OUT))

    def scan(self):
        self.write_store(self._store, linked=True)
        self.emit(events.PairStatusEv(ID=phone("me"), Status=wire.PairStatus.SUCCESS))
        self.emit(events.ConnectedEv(status=True))
        self.emit(events.HistorySyncEv())

    def _log(self, stanza):
        self.emit(wire.LogEntry(Name="Client/Recv", Level="DEBUG", Message=stanza))

    def _accept(self):
        with suppress(OSError):
            while True:
                line = Connection(self._listener.accept()[0].detach())
                threading.Thread(target=self._serve, args=(line,), daemon=True).start()

    def _serve(self, line):
        try:
            name, args = line.recv()
            with self._lock:
                if name == "Neonize":
                    self._connect(line, *args)
                else:
                    assert name == "Stop" or args[0] == self._uuid, "a call to a client that is not running"
                    line.send(getattr(self, f"_{name}")(*args))
        except (EOFError, ConnectionError):
            pass  # Its process was killed.
        except Exception:
            self.faults.append(traceback.format_exc())

    def _connect(self, line, store, uuid, wanted):
        self._line, self._store, self._uuid, self._wanted = line, Path(unquote(store)), uuid, wanted
        with closing(sqlite3.connect(self._store)) as opened:
            is_linked = opened.execute("SELECT * FROM whatsmeow_device").fetchall()
        if is_linked:
            self.emit(events.ConnectedEv(status=True))
            offline, self._offline = self._offline, []
            for event in offline:
                self.emit(event)
            self._log(f'<ib from="s.whatsapp.net"><offline count="{len(offline)}"/></ib>')
            self.emit(events.OfflineSyncCompletedEv())
        else:
            line.send(("qr", b"2@reference,noise,identity,secret"))
        self.connections += 1

    def _Stop(self, uuid):
        if self._line and uuid == self._uuid:
            line, self._line = self._line, None
            line.send(b"")

    def _Logout(self, _):
        self.write_store(self._store, linked=False)
        self.logged_out = True
        return b""

    def _GetMe(self, _):
        return _bytes(wire.Device(JID=phone("me"), LID=lid("me")))

    def _SendMessage(self, _, to, _size, message, _length):
        failure, message = None, Message.FromString(message)
        if not message.HasField("reactionMessage"):
            failure, self.next_send = self.next_send, None
        if failure == "rate-limit":  # As 429 does, but with no pause of five seconds.
            return _bytes(wire.SendMessageReturnFunction(Error="server returned error 503"))
        self.sent.append((message_id := next(self._ids), Jid2String(wire.JID.FromString(to)), message))
        if failure == "lost-answer":
            return _bytes(wire.SendMessageReturnFunction(Error="timed out waiting for message send response"))
        return _bytes(wire.SendMessageReturnFunction(SendResponse={"ID": message_id}))

    def _Upload(self, _, content, size, _kind):
        upload = {"DirectPath": self.keep(content), "FileLength": size, "MediaKey": b"key"}
        return _bytes(wire.UploadReturnFunction(UploadResponse=upload))

    def _DownloadAny(self, _, message, _size):
        ((_, file),) = Message.FromString(message).ListFields()
        assert not file.URL, "the library would fetch an address that the sender chose"
        return _bytes(wire.DownloadReturnFunction(Binary=self.files[file.directPath]))

    def _GetPNFromLID(self, _, jid, _size):
        number = self.known_lids.get(wire.JID.FromString(jid).User)
        return _bytes(wire.GetJIDFromStoreReturnFunction(Jid=build_jid(number) if number else NOBODY))

    def _SendPresence(self, _, presence):
        if not self.push_name:
            return b"can't send presence without PushName set"
        self.presences.append(presence.decode())
        return b""

    def _SendChatPresence(self, *_):
        return b""

    def _MarkRead(self, _, message_id, *__):
        self.read.append(message_id.decode())
        return b""
