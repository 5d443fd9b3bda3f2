"""A person's own device, with encryption: nio as it comes."""

import asyncio
import io

import nio
from nio.crypto import decrypt_attachment

from tests.support.gateway import eventually

ENCRYPTED = [{"type": "m.room.encryption", "state_key": "", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}]


class Phone:
    def __init__(self, user, folder):
        folder.mkdir()
        self.user = user
        self.received = []  # others' events in rooms, decrypted where that was possible
        self._loop = asyncio.new_event_loop()
        self.run = self._loop.run_until_complete
        self.client = nio.AsyncClient(user.url, store_path=str(folder))
        self.client.restore_login(user.id, user.device, user.token)
        self.client.add_event_callback(self._note, (nio.RoomMessage, nio.RoomEncryptedMedia, nio.MegolmEvent))
        self.sync()

    def close(self):
        self.run(self.client.close())
        self._loop.close()

    def sync(self):
        self.run(self.client.sync(100))
        if self.client.should_upload_keys:
            self.run(self.client.keys_upload())
        if self.client.should_query_keys:
            self.run(self.client.keys_query())

    def say(self, room, content):
        content = {"msgtype": "m.text", "body": content} if isinstance(content, str) else content
        self.sync()
        return self.run(self.client.room_send(room, "m.room.message", content, ignore_unverified_devices=True)).event_id

    def send_file(self, room, name, data):
        upload, keys = self.run(self.client.upload(io.BytesIO(data), encrypt=True, filesize=len(data)))
        self.say(room, {"msgtype": "m.file", "body": name, "file": keys | {"url": upload.content_uri}})

    def wait_for(self, body):
        def arrived():
            self.sync()
            return next((event for event in self.received if getattr(event, "body", None) == body), None)

        event = eventually(arrived, repr(body))
        assert event.decrypted
        return event

    def open(self, event):
        return decrypt_attachment(self.user.download(event.url), event.key["k"], event.hashes["sha256"], event.iv)

    def _note(self, _, event):
        if event.sender != self.user.id:
            self.received.append(event)
