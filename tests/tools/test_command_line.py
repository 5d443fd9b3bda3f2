import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentproc.tools.command_line import without_shell


def bash(script):
    return subprocess.run(["/bin/bash", "-c", script], capture_output=True, text=True, check=True).stdout


def test_every_builtin_and_keyword_is_left_to_bash():
    names = bash("compgen -b -k").split()
    assert len(names) > 50
    assert [name for name in names if without_shell(f"{name} x", {})] == []


@settings(max_examples=60)
@given(st.lists(st.text("a1./+,:=@%-_~*$#;é \n", min_size=1, max_size=3), max_size=3))
def test_the_words_are_those_that_bash_would_pass(arguments):
    command = " ".join(["show", *arguments])
    if words := without_shell(command, {}):
        assert bash(f'show() {{ for word; do echo "<$word>"; done; }}; {command}').split() == [
            f"<{word}>" for word in words[1:]
        ]


def test_only_a_plain_command_goes_without_the_shell():
    assert without_shell("git log --format=%h -3 ./a.txt", {}) == ["git", "log", "--format=%h", "-3", "./a.txt"]
    for command in ("A=1 env", "ls *", "ls ~", "ls 'a'", "ls\n", "ls #", "%1", ""):
        assert without_shell(command, {}) is None
    assert without_shell("ls", {"BASH_ENV": "functions.sh"}) is None


@pytest.mark.parametrize("command", ["./bare", "./unrunnable", "absent", "printenv PWD", "ls absent", "./folder"])
async def test_a_plain_command_ends_as_it_would_in_the_shell(tools, workspace, command):
    for name, mode in (("bare", 0o700), ("unrunnable", 0o600)):
        (workspace / name).write_text("echo ran\n")
        (workspace / name).chmod(mode)
    (workspace / "folder").mkdir()
    assert await tools.call("exec", command=command) == await tools.call("exec", command=f"{command} # in the shell")


@pytest.mark.parametrize(("folder", "first_line"), [("{home}/bin", ""), ("~/bin", "#!/bin/sh\n")])
async def test_the_program_is_the_one_that_the_shell_would_find(tools, workspace, monkeypatch, folder, first_line):
    (wrapper := workspace / "bin" / "ls").parent.mkdir()
    wrapper.write_text(f"{first_line}echo wrapped\n")
    wrapper.chmod(0o700)
    monkeypatch.setenv("HOME", str(workspace))
    monkeypatch.setenv("PATH", f"{folder.format(home=workspace)}:/usr/bin:/bin")
    assert await tools.ok("exec", command="ls") == "wrapped"
