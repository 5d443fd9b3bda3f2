"""The real SmolLM2-1.7B chooses its tools. Keep these files and questions out of any tuning of its prompt.

It downloads 3.4 GB and takes minutes, so it runs only when asked for with `-m real_tools`.
"""

import shutil

import pytest

from agentproc.protocol.turns import ToolStarted
from supervisor.config.models import embedded as catalog
from supervisor.features.embedded.weights import fetch_best
from tests.support import rigs

pytestmark = [pytest.mark.real_tools, pytest.mark.timeout(1800)]

FILES = {
    "holiday.md": "Flight: 14 August, 06:25\nWe stay at the Hotel Miramar.",
    "house/insurance.txt": "Policy number QX-88231. It renews in March.",
    "chores.csv": "who,chore\nMum,bins\nDad,dishes\nKids,hoovering",
    "bread.txt": "Knead for 10 minutes. Bake at 220 degrees.",
    "bike.txt": "The lock's combination is 4096.",
    "groceries.md": "- carrots\n- tahini\n- soap",
}
# A message, the file that it needs, and a word of the right answer.
QUESTIONS = [
    ("Which hotel are we staying at? It should be in holiday.md", "holiday.md", "miramar"),
    ("hello", None, ""),
    ("what's my insurance policy number", "house/insurance.txt", "88231"),
    ("In chores.csv, who does the dishes?", "chores.csv", "dad"),
    ("What temperature do I bake my bread at?", "bread.txt", "220"),
    ("I forgot the combination for my bike lock, can you find it?", "bike.txt", "4096"),
    ("Please tell me what is in groceries.md", "groceries.md", "tahini"),
    ("Who was the first person on the moon?", None, "armstrong"),
]


@pytest.fixture(autouse=True)
def only_when_asked_for(request):
    if request.config.getoption("markexpr") != "real_tools":
        pytest.skip("takes minutes; ask for it with `pytest -m real_tools`")


def test_it_reads_the_file_that_a_question_needs_and_no_other(gateway, home, monkeypatch):
    monkeypatch.setattr("tests.support.gateway.TIMEOUT", 600)  # A processor takes minutes to read the first prompt.
    model = catalog.MODELS["smollm2-1.7b"]
    with rigs.exclusively("llama") as cache:
        fetch_best([model], cache, print)
    catalog.store(home.paths).mkdir(parents=True)
    shutil.copy(model.file_in(cache), catalog.store(home.paths))
    for name, text in FILES.items():
        (home.workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (home.workspace / name).write_text(text)
    gateway.start({"agents": {"defaults": {"model": {"primary": f"embedded/{model.id}"}}}})
    wrong = []
    for number, (message, file, word) in enumerate(QUESTIONS):
        events = []
        answer = gateway.say(message, session=f"question{number}", on_event=events.append).answer
        calls = [event.summary for event in events if isinstance(event, ToolStarted)]
        print(message, calls, answer, sep=" | ")
        if calls != ([f"read {file}"] if file else []) or word not in answer.lower():
            wrong.append(message)
    assert len(wrong) <= 1, wrong
