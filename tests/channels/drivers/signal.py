import shutil
from pathlib import Path

from tests.channels.driver import Driver, Shown
from tests.channels.signal.server import GROUP, ME, PEOPLE, Failure, SignalServer, uuid_of

_PAUSE = Failure(
    -5, "Failed to send message due to rate limiting", {"type": "RATE_LIMIT_FAILURE", "retryAfterSeconds": 1}
)


class SignalDriver(Driver):
    lacks = frozenset({"threads", "format"})

    def __init__(self, request, home):
        self.server = SignalServer()
        self.folder = home.path / ".local/share/signal-cli"
        self.folder.mkdir(parents=True)
        (self.folder / ME).write_text(str(self.server.port))
        self.program = shutil.copy(Path(__file__).parents[1] / "signal/signal-cli", self.folder)

    def close(self):
        self.server.stop()

    def config(self):
        return {"account": ME, "cliPath": self.program}

    def id_of(self, person):
        return PEOPLE[person]

    def say(self, person, text, *, group=False, mention=False, thread=False, quote=None, file=None):
        data = {"message": f"\ufffc {text}" if mention else text}
        if group:
            data["groupInfo"] = {"groupId": GROUP, "groupName": "Family", "type": "DELIVER"}
        if mention:
            data["mentions"] = [{"name": ME, "number": ME, "uuid": uuid_of(ME), "start": 0, "length": 1}]
        if quote:
            data["quote"] = {"id": int(quote.id), "authorNumber": ME, "authorUuid": uuid_of(ME), "text": quote.text}
        if file:
            self.server.files[key := f"file{len(self.server.files)}"] = file[2]
            data["attachments"] = [{"id": key, "filename": file[0], "contentType": file[1], "size": len(file[2])}]
        return str(self.server.do(self.server.deliver(PEOPLE[person], dataMessage=data)))

    def edit(self, person, message_id, text):
        edit = {"targetSentTimestamp": int(message_id), "dataMessage": {"message": text}}
        for _ in range(2):
            self.server.do(self.server.deliver(PEOPLE[person], editMessage=edit))

    def shown(self):
        return [Shown(*fields) for fields in list(self.server.sent)]

    def reactions(self, message_id):
        return self.server.reactions[message_id]

    def fail_next_send(self, how):
        self.server.faults.append(_PAUSE if how == "rate-limit" else how)

    def revoke(self):
        (self.folder / ME).unlink()
        self.server.do(self.server.end_program())


DRIVER = SignalDriver
