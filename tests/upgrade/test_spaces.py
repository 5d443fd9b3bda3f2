"""The files of conversations from before there were spaces, where all worked in the workspace."""

import json

from tests.spaces.household import household, put, read, root_of, use, write
from tests.support.fake_model import Reply

PHOTO, LETTER = "media/inbound/0123456789ab-Straße.txt", "media/inbound/ba9876543210-letter.txt"


def transcript(home, name, key, *messages):
    header = {"type": "session", "version": 3, "id": name[:4], "clawherd": {"sessionKey": f"agent:main:{key}"}}
    lines = [header, *({"type": "message", "id": f"m{at}", "message": each} for at, each in enumerate(messages))]
    put(home.paths.sessions("main") / name, "".join(f"{json.dumps(line)}\n" for line in lines))


def received(home, name):
    return {"role": "user", "content": f"[Attached file, saved as {home.workspace}/{name}]", "timestamp": 1}


def wrote(path):
    call = {"type": "toolCall", "id": path, "name": "write", "arguments": {"path": path, "content": "x"}}
    said = {"type": "text", "text": f"Wrote 1 bytes to {path}"}
    result = {"toolCallId": path, "toolName": "write", "content": [said]}
    return {"role": "assistant", "content": [call]}, {"role": "toolResult", **result}


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_each_file_goes_to_the_conversations_that_had_it(gateway, home, model):
    notes = {name: f"groups/{name}.md" for name in ("family", "old", "club-5555", "nobodys")}
    for name in (*notes.values(), PHOTO, LETTER, "pie.md", "common.md", "MEMORY.md"):
        put(home.workspace / name, name)
    (home.workspace / "groups/link.md").symlink_to("../MEMORY.md")
    transcript(home, "mine.jsonl", "main", received(home, LETTER), *wrote("common.md"))
    bobs = received(home, PHOTO), *wrote("pie.md"), *wrote("common.md"), *wrote("MEMORY.md")
    transcript(home, "bobs.jsonl", "telegram:direct:2", *bobs)
    transcript(home, "ours.jsonl", "telegram:group:-4", *wrote(notes["family"]), received(home, LETTER))
    transcript(home, "past.jsonl.reset.2999-01-01T00-00-00.000Z", "telegram:group:-4", *wrote(notes["old"]))
    nonsense = (received(home, f"{LETTER}{ending}") for ending in ("\0", "\ud800", "x" * 5000))
    transcript(home, "club.jsonl", "telegram:group:-5555", *nonsense)
    gateway.start(household())

    assert use(gateway, "member", read(home.workspace / PHOTO), read("pie.md")) == [PHOTO, "pie.md"]
    assert files_in(root_of(home, "member")) == {PHOTO, "pie.md"}
    assert files_in(root_of(home, "group")) == {notes["family"], notes["old"], notes["nobodys"], LETTER}
    (club,) = home.paths.spaces("main").glob("*5555*/files")
    assert files_in(club) == {notes["club-5555"], notes["nobodys"]}
    left = files_in(home.workspace)
    assert left >= {notes["nobodys"], LETTER, "pie.md", "common.md", "MEMORY.md"}
    assert left.isdisjoint((PHOTO, notes["family"], notes["old"], notes["club-5555"]))

    # Naming a file afterwards wins nobody a copy, and a new group gets none.
    use(gateway, "guest", write("note", f"{home.workspace}/{LETTER}"), read(LETTER))
    gateway.stop()
    gateway.start()
    assert "No such file" in use(gateway, "guest", read(home.workspace / LETTER))[0]
    model.script(Reply(calls=[read(notes["nobodys"])]), "done")
    gateway.ask("go", session="telegram:group:-6")
    assert "No such file" in model.requests[-1].tool_results[0]
