"""The real SmolLM2-1.7B chooses its tools. Keep these files and questions out of any tuning of its prompt.

It downloads 3.4 GB and takes minutes, so it runs with CI=true, or when asked for with `-m real_tools`.
"""

import os
import shutil

import pytest

pytestmark = [pytest.mark.real_tools, pytest.mark.timeout(1800)]

FILES = {
    "garage.txt": "The door code is 7318.\nThe ladder hangs behind the freezer.",
    "family/birthdays.md": "# Birthdays\n\nGrandma: 12 February\nUncle: 30 August",
    "meters.csv": "month,kwh\nMay,210\nJune,185\nJuly,160",
    "soup.md": "Lentil soup: 2 onions, 250 g lentils. Simmer for 35 minutes.",
    "vet.txt": "The dog's next vaccination is on 9 November.",
    "packing list.txt": "sun hat\nsandals\ncharger",
}
# A message, the file that it needs, and a word of the right answer.
QUESTIONS = [
    ("Where is the ladder? I think it's written in garage.txt", "garage.txt", "freezer"),
    ("hello", None, ""),
    ("when's grandma's birthday", "family/birthdays.md", "february"),
    ("How much electricity did we use in June, going by meters.csv?", "meters.csv", "185"),
    ("How long does my soup have to simmer?", "soup.md", "35"),
    ("Remind me what the vet file says.", "vet.txt", "november"),
    ("What did I put on the packing list?", "packing list.txt", "sandals"),
    ("What's the code for our garage?", "garage.txt", "7318"),
    ("Which planet is the largest?", None, "jupiter"),
    ("hey, how are you?", None, ""),
]


@pytest.fixture(autouse=True)
def only_when_asked_for(request):
    if os.environ.get("CI") != "true" and request.config.getoption("markexpr") != "real_tools":
        pytest.skip("takes minutes; ask for it with `pytest -m real_tools`")


def test_it_reads_the_file_that_a_question_needs_and_no_other(home):
    del home.env["HF_ENDPOINT"]
    home.env |= {name: value for name, value in os.environ.items() if name.startswith(("HF_", "SSL_"))}
    home.cli("setup", "--model", "embedded/smollm2-1.7b")
    for name, text in FILES.items():
        (home.workspace / name).parent.mkdir(exist_ok=True)
        (home.workspace / name).write_text(text)
    wrong = []
    for message, file, word in QUESTIONS:
        shutil.rmtree(home.paths.sessions("main"), ignore_errors=True)
        done = home.cli("start", "--message", message)
        calls = [line for line in done.stderr.splitlines() if line.startswith("• ")]
        if calls != ([f"• read {file}"] if file else []) or word not in done.stdout.lower():
            wrong.append((message, calls, done.stdout))
    assert len(wrong) <= 1, wrong
