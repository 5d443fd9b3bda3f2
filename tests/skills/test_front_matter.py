import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentproc.skills.front_matter import read_manifest

CLEAN = """---
name: väder
description: Säger vädret.
metadata:
  {
    "openclaw": { "os": ["linux"], "primaryEnv": "KEY", "requires": { "bins": ["curl",], "env": ["KEY"] }, },
  }
---
Body
---
"""


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        "\n" + CLEAN,
        *(CLEAN.replace(*pair) for pair in [("\n", "\r\n"), ("\n", "\r"), (" ", "\xa0")]),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(text):
    manifest = read_manifest(text.encode())
    assert (manifest.name, manifest.description, manifest.fault) == ("väder", "Säger vädret.", None)
    assert (manifest.systems, manifest.bins, manifest.env, manifest.primary_env) == (
        ("linux",),
        ("curl",),
        ("KEY",),
        "KEY",
    )


@pytest.mark.parametrize(
    ("written", "description"),
    [("Use when: asked", "Use when: asked"), ("|\n  one\n  two", "one two"), ("2024", "2024"), ('"a\\e[0m"', "a [0m")],
)
def test_descriptions_as_people_write_them(written, description):
    assert read_manifest(f"---\ndescription: {written}\n---".encode()).description == description


@pytest.mark.parametrize(
    "metadata", ["'{clawdbot: {always: true, os: \"darwin\"}}'", "\n  openclaw:\n    always: yes\n    os: [darwin]"]
)
def test_other_spellings_of_the_gates(metadata):
    manifest = read_manifest(f"---\ndescription: d\nmetadata: {metadata}\n---\n".encode())
    assert (manifest.always, manifest.systems) == (True, ("darwin",))


def test_a_field_that_is_not_yaml_does_not_cost_the_skill():
    front = """description: "Weather" for a town: any
  town at all
argument-hint: [town] [day]
allowed-tools: Bash(curl: *)
metadata:
\t{ // JSON5
\t\topenclaw: {os: ["linux"]}
}
user-invocable: false # not by hand"""
    manifest = read_manifest(f"---\n{front}\n---\n".encode())
    assert manifest.description == '"Weather" for a town: any town at all'
    assert (manifest.systems, manifest.for_users) == (("linux",), False)


@pytest.mark.parametrize(
    ("front", "fault"),
    [
        ("name: x", "no description"),
        ("description: d\nname: [", "not YAML on line"),
        ("description: d\nmetadata:\n  a: &a [x]\n  b: *a", "alias"),
        ("description: d\na: " + "[" * 600, "nested too deeply"),
        ("description: d\nmetadata: {openclaw: {requires: [curl]}}", "requires"),
        ("description: a: b\nmetadata:\n\topenclaw: {}", "not YAML on line 4"),
        ("- a list", "object"),
    ],
    ids=range(7),
)
def test_faults_are_named(front, fault):
    assert fault in read_manifest(f"---\n{front}\n---\n".encode()).fault


@given(
    st.text(alphabet="ab:-[]{}'\"\\|>&*!%# \n\0?", max_size=40), st.sampled_from(["", "description: ", "metadata: "])
)
def test_any_front_matter_gives_one_line_or_a_fault(text, start):
    manifest = read_manifest(f"---\n{start}{text}\n---\n".encode())
    assert bool(manifest.fault) != bool(manifest.description) and "\n" not in manifest.description
