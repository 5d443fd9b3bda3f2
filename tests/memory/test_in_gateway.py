import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.memory import minilm
from tests.support.fake_model import Reply

pytestmark = pytest.mark.shared_gateway

KEY = "embedding-key-0123456789"
TOPICS = (("dog", "puppy"), ("car", "vehicle"), ("tax", "revenue"))


class Embeddings(BaseHTTPRequestHandler):
    """OpenAI's embeddings, with one dimension for each topic."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        texts = body["input"]
        is_valid = self.path == "/v1/embeddings" and body["model"] == "tiny" and all(texts)
        status = 401 if self.headers["Authorization"] != f"Bearer {KEY}" else 200 if is_valid else 400
        self.server.texts += texts
        vectors = [[0.01 + any(word in text for word in topic) for topic in TOPICS] for text in texts]
        data = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data[::-1]} if status == 200 else {"error": "refused"}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def embeddings():
    with ThreadingHTTPServer(("127.0.0.1", 0), Embeddings) as server:
        server.texts, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def write_notes(home):
    (home.workspace / "memory").mkdir(parents=True)
    for name, text in {"pet": "our dog is Rex", "drive": "the car is blue", "money": "tax is due"}.items():
        (home.workspace / f"memory/{name}.md").write_text(text)


def search(gateway, query):
    return json.loads(gateway.use_tool("memory_search", {"query": query}))


def with_memory(**memory):
    return {"agents": {"defaults": {"memorySearch": memory}}}


@pytest.mark.own_gateway
def test_the_tools_and_the_command_line(gateway, home):
    write_notes(home)
    gateway.configure({})
    offline = home.cli("memory", "search", "dogs").stdout
    assert offline == "memory/pet.md:1-1  (1.00)\n    our dog is Rex\n"
    gateway.start()
    assert home.cli("memory", "search", "dogs").stdout == offline
    (hit,) = search(gateway, "Rex")["results"]
    assert "our dog" in gateway.use_tool("memory_get", {"path": hit["path"], "from": hit["startLine"]})
    assert "not a note" in gateway.use_tool("memory_get", {"path": "../openclaw.json"})
    assert home.json("memory", "index", "--force")[0]["files"] == 3


def test_a_group_reaches_no_notes_but_those_of_an_agent_of_its_own(gateway, home, model):
    write_notes(home)
    (home.workspace / "MEMORY.md").write_text("Rex bites")
    (home.workspace / "shortcut").symlink_to("memory")
    binding = {"agentId": "family", "match": {"channel": "telegram", "peer": {"kind": "group", "id": "-6"}}}
    gateway.start({"agents": {"list": [{"id": "main"}, {"id": "family"}]}, "bindings": [binding]})
    paths = ["MEMORY.md", "memory", "shortcut/pet.md", f"{home.workspace}/memory/../memory/pet.md"]
    calls = [
        *(("read", {"path": path}) for path in paths),
        ("write", {"path": "MEMORY.md", "content": "lost"}),
        ("edit", {"path": "MEMORY.md", "edits": [{"oldText": "bites", "newText": "lost"}]}),
        ("apply_patch", {"input": "*** Begin Patch\n*** Delete File: MEMORY.md\n*** End Patch"}),
        ("pdf", {"pdf": "memory/pet.md"}),
        ("memory_search", {"query": "dog"}),
        ("memory_get", {"path": "memory/pet.md"}),
    ]
    model.script(Reply(calls=[*calls, ("write", {"path": "memory-aid.md", "content": "x"})]), "done")
    gateway.ask("try", session="telegram:group:-5")
    assert ["is private" in result for result in model.requests[-1].tool_results] == [True] * len(calls) + [False]
    assert b"Rex" not in model.requests[-1].raw
    assert gateway.use_tool("read", {"path": "MEMORY.md"}) == "Rex bites"

    own = {"agent": "family", "session": "telegram:group:-6"}
    gateway.use_tool("write", {"path": "memory/plans.md", "content": "picnic on Sunday"}, **own)
    assert "Sunday" in gateway.use_tool("memory_search", {"query": "picnic"}, **own)
    gateway.reload(
        {
            "agents": {"list": [{"id": "main"}, {"id": "family"}]},
            "bindings": [binding, binding | {"match": {"channel": "signal"}}],
        }
    )
    assert "is private" in gateway.use_tool("read", {"path": "memory/plans.md"}, **own)
    lodger = {"id": "family", "workspace": f"{home.workspace}/"}
    gateway.reload({"agents": {"list": [{"id": "main"}, lodger]}, "bindings": [binding]})
    assert "is private" in gateway.use_tool("read", {"path": "MEMORY.md"}, **own)


@pytest.mark.parametrize(
    "extra", [["~/diary", "journal", "plans.md"], ["~", "."]], ids=["named", "around the workspace"]
)
def test_nor_the_extra_paths_nor_the_copies_in_the_index_and_the_transcripts(gateway, home, model, extra):
    notes = [home.path / "diary/may.md", home.workspace / "journal/june.md", home.workspace / "plans.md"]
    for note in notes:
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text("Rex bites")
    (home.workspace / "shortcut").symlink_to(notes[0].parent)
    gateway.start(with_memory(extraPaths=extra) | {"clawherd": {"agents": {"main": {"readable": ["~/diary"]}}}})
    assert gateway.use_tool("memory_search", {"query": "Rex"}).count("Rex bites") == len(notes)
    copies = [*home.paths.sessions("main").glob("*.jsonl"), *home.paths.own.glob("private/main/index/*")]
    paths = [*map(str, notes + copies), "shortcut/may.md"]
    own = [("write", {"path": "groups/ours.md", "content": "picnic"}), ("read", {"path": "groups/ours.md"})]
    model.script(Reply(calls=[*(("read", {"path": path}) for path in paths), *own]), "done")
    gateway.ask("try", session="telegram:group:-5")
    *refused, _, ours = model.requests[-1].tool_results
    assert len(copies) > 1 and all("is private" in result for result in refused) and ours == "picnic"


@pytest.mark.parametrize(
    "calls",
    [
        [("sessions_spawn", {"task": "look"}), ("sessions_yield", {})],
        [("sessions_send", {"sessionKey": "main", "message": "look"})],
    ],
)
def test_nor_does_a_session_that_works_for_a_group(gateway, home, model, calls):
    def respond(request):
        if request.texts("user")[0].endswith("in the group"):
            return "done" if request.tool_results else Reply(calls=calls)
        return request.tool_results[0] if request.tool_results else Reply(calls=[("read", {"path": "MEMORY.md"})])

    write_notes(home)
    (home.workspace / "MEMORY.md").write_text("Rex bites")
    model.responder = respond
    gateway.start({"tools": {"sessions": {"visibility": "agent"}}}).ask("in the group", session="telegram:group:-5")
    assert b"is private" in model.requests[-1].raw
    assert not any(b"Rex" in request.raw for request in model.requests)


def test_embeddings_from_a_provider(gateway, home, embeddings):
    write_notes(home)
    provider = {"models": {"providers": {"vectors": {"baseUrl": embeddings.url, "apiKey": KEY}}}}
    gateway.start(provider | with_memory(provider="vectors", model="tiny"))
    assert search(gateway, "puppy")["results"][0]["path"] == "memory/pet.md"
    (home.workspace / "memory/money.md").write_text("tax is paid")
    embeddings.texts.clear()
    assert search(gateway, "revenue")["results"][0]["snippet"] == "tax is paid"
    assert embeddings.texts == ["revenue", "tax is paid"]

    # The chat provider's key must not follow the notes to another address.
    gateway.reload(with_memory(provider="acme", model="tiny", remote={"baseUrl": embeddings.url}))
    found = search(gateway, "Rex")
    assert "HTTP 401" in found["note"] and found["results"][0]["path"] == "memory/pet.md"
    assert any("by words alone" in warning for warning in gateway.status()["warnings"])
    gateway.reload(with_memory(provider="acme", model="tiny", remote={"baseUrl": embeddings.url, "apiKey": KEY}))
    assert home.json("memory", "index")[0]["embedded"] == 3
    assert not gateway.status()["warnings"]


@pytest.mark.own_gateway
@pytest.mark.llama
def test_a_real_local_model(gateway, home):
    write_notes(home)
    (home.workspace / "memory/long.md").write_text("的" * 690)  # more tokens than the model takes
    gateway.start(with_memory(provider="local"))
    assert "`clawherd memory index` downloads it" in search(gateway, "Rex")["note"]
    gateway.reload(with_memory(provider="local", local={"modelPath": str(minilm.weights())}))
    assert home.json("memory", "index")[0]["embedded"] == 4
    for query, note in (("puppy", "pet"), ("vehicle colour", "drive"), ("payment to government", "money")):
        assert search(gateway, query)["results"][0]["path"] == f"memory/{note}.md"
    assert gateway.status()["helpers"][0]["state"] == "running"


def test_what_switches_memory_off(gateway, model):
    gateway.start()
    for config, offered in [
        ({}, True),
        (with_memory(enabled=False), False),
        ({"plugins": {"slots": {"memory": "none"}}}, False),
        ({"plugins": {"allow": ["telegram"]}}, False),
        ({"plugins": {"allow": ["memory-core"]}}, True),
        ({"plugins": {"entries": {"memory-core": {"enabled": False}}}}, False),
    ]:
        gateway.reload(config)
        gateway.ask("hello")
        assert ("memory_search" in model.requests[-1].tool_names) == offered, config
