import pytest


async def test_a_script_needs_no_first_line_and_the_shell_explains_what_cannot_run(tools, workspace):
    for name, mode in (("bare", 0o700), ("unrunnable", 0o600)):
        (workspace / name).write_text("echo ran\n")
        (workspace / name).chmod(mode)
    assert await tools.ok("exec", command="./bare") == "ran"
    assert await tools.ok("exec", command="printenv PWD") == str(workspace)
    assert await tools.ok("exec", command="./unrunnable 2>&-; echo $?; absent 2>&-; echo $?") == "126\n127"


@pytest.mark.parametrize(("folder", "first_line"), [("{home}/bin", ""), ("~/bin", "#!/bin/sh\n")])
async def test_the_program_is_the_one_that_the_shell_would_find(tools, workspace, monkeypatch, folder, first_line):
    (wrapper := workspace / "bin" / "ls").parent.mkdir()
    wrapper.write_text(f"{first_line}echo wrapped\n")
    wrapper.chmod(0o700)
    monkeypatch.setenv("HOME", str(workspace))
    monkeypatch.setenv("PATH", f"{folder.format(home=workspace)}:/usr/bin:/bin")
    assert await tools.ok("exec", command="ls") == "wrapped"
