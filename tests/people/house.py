"""A real gateway with Telegram behind it, and a model that calls the tools which a message names.

Alice is the owner and Bob a member. Mallory is a guest, whom `*` lets in, unless a test names her.
"""

import itertools
import json
import re
import threading

from supervisor.features.schedule.requests import ListJobRuns, RunJob
from tests.support.fake_model import Reply
from tests.support.gateway import eventually, merged

ALICE, BOB, MALLORY, GROUP = "1001", "1002", "1666", "-1007"
PEOPLE = {"alice": {"ids": [f"telegram:{ALICE}"]}, "bob": {"ids": [f"telegram:{BOB}"], "timezone": "Asia/Tokyo"}}
MAIN, BOBS = "agent:main:main", f"agent:main:telegram:direct:{BOB}"
LATER = {"schedule": {"at": "1d"}, "payload": {"text": "the reminder"}}


def order(tool, **arguments):
    """A text that has the model call a tool, and answer with the result."""
    return f"ORDER{json.dumps([tool, arguments]).encode().hex()}END"


class House:
    def __init__(self, chats):
        self.chats, self.gateway, self.model = chats, chats.gateway, chats.model
        self.model.responder = self._respond
        self.gate = threading.Event()
        self._numbers = itertools.count(1)

    def start(self, account=None, **root):
        usual = {"commands": {"ownerAllowFrom": [f"telegram:{ALICE}"]}, "clawherd": {"people": PEOPLE}}
        heard = {"dmPolicy": "open", "allowFrom": [ALICE, BOB, "*"], "groupPolicy": "open"}
        self.chats.start(heard | (account or {}), **merged(usual, root))
        return self

    def ask(self, person, text, group=False):
        """Returns the last request that the message led to."""
        mark = f"#{next(self._numbers)}#"
        self.chats.say(person, f"{text} {mark}", group=group, mention=group)
        self.chats.wait_for(f"answered {mark}", "group" if group else person)
        return next(request for request in reversed(self.model.requests) if mark in request.last_text)

    def use(self, person, tool, group=False, **arguments):
        result = self.ask(person, order(tool, **arguments), group).tool_results[-1]
        return json.loads(result) if result[:1] == "{" else result

    def command(self, person, text):
        before = len(self.chats.texts(person))
        self.chats.say(person, text)
        return eventually(lambda: self.chats.texts(person)[before:], f"an answer to {text}")[0]

    def add_job(self, person, group=False, **fields):
        return self.use(person, "cron", group, action="add", job=LATER | fields)

    def jobs(self, person, group=False):
        return [job["id"] for job in self.use(person, "cron", group, action="list").get("jobs", [])]

    def run_job(self, job_id):
        run_id = self.gateway.call(RunJob(job_id))
        return eventually(lambda: next((r for r in self.gateway.call(ListJobRuns(job_id)) if r["runId"] == run_id), 0))

    def write_notes(self, people=("alice", "bob")):
        for person in people:
            self.use(person, "write", path="whose.txt", content=f"{person}'s canary")

    def _respond(self, request):
        text = request.last_text
        if request.last_role == "user" and (orders := re.findall("ORDER([0-9a-f]+)END", text)):
            return Reply(calls=[tuple(json.loads(bytes.fromhex(orders[-1])))])
        if marks := re.findall(r"#\d+#", text):
            return Reply(f"answered {marks[-1]}")
        if "HOLD" in text:
            return Reply("held answer", gate=self.gate)
        if request.last_role == "tool":
            return f"result: {request.tool_results[-1]}"
        return "heard: " + " ".join(re.findall(r"\w+'s canary|tick\w+", text))
