import os
import resource

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from agentproc.tools.arguments import Replacement
from agentproc.tools.edit import replace
from agentproc.tools.patch_format import apply_hunks, parse_patch
from agentproc.tools.text import decode, encode


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def snapshot(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


async def test_write_makes_folders_and_keeps_modes_and_links(tools, workspace):
    await tools.ok("write", path="a/b/c", content="é")
    target = workspace / "a/b/c"
    target.chmod(0o751)
    (workspace / "soft").symlink_to("a/b/c")
    await tools.ok("write", path="soft", content="through the link")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("through the link", 0o751)
    os.link(target, workspace / "hard")
    await tools.ok("write", path="hard", content="both")
    assert snapshot(workspace) == dict.fromkeys(["a/b/c", "soft", "hard"], b"both")


async def test_a_write_that_does_not_fit_leaves_the_old_file(tools, workspace):
    (workspace / "a").write_text("old")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4 << 20, before[1]))
    try:
        assert "too large" in await tools.error("write", path="a", content="x" * (5 << 20))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert snapshot(workspace) == {"a": b"old"}


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"\xef\xbb\xbfa\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"\xef\xbb\xbfx\r\ny\r\nz\r\nc\r\n"),
        (b"a\r\nb\r\nc\r\n", "\nb\n", "\n", b"a\r\nc\r\n"),
        (b"caf\xe9\nb\r\nc\n", "c\n", "d\n", b"caf\xe9\nb\r\nd\n"),
        ("“keep”  \nit’s  \nhere\n".encode(), "it's\nhere", "gone", "“keep”  \ngone\n".encode()),
        ("cafe\u0301 u\u0308ber\n".encode(), "über", "unter", "cafe\u0301 unter\n".encode()),
        (b"a b", "b", r"\1 $&", rb"a \1 $&"),
        (b"a b", " b", "", b"a"),
    ],
)
async def test_edit_changes_only_the_passage(tools, workspace, before, old, new, after):
    (workspace / "f").write_bytes(before)
    await tools.ok("edit", path="f", edits=[{"oldText": old, "newText": new}])
    assert (workspace / "f").read_bytes() == after


@pytest.mark.parametrize(
    ("olds", "complaint"),
    [(["one", "absent"], "edits[1].oldText is not in"), (["two"], "lines 2 and 3"), (["one", "ne\n"], "overlap")],
)
async def test_an_edit_that_is_not_certain_changes_nothing(tools, workspace, olds, complaint):
    (workspace / "f").write_text("one\ntwo\ntwo\n")
    assert complaint in await tools.error("edit", path="f", edits=[{"oldText": old, "newText": "x"} for old in olds])
    assert (workspace / "f").read_text() == "one\ntwo\ntwo\n"


async def test_edits_from_many_sessions_all_survive(tools, workspace):
    (workspace / "f").write_text("".join(f"<{n}>" for n in range(20)))
    async with trio.open_nursery() as nursery:
        for n in range(20):
            nursery.start_soon(lambda n=n: tools.ok("edit", path="f", oldText=f"<{n}>", newText="."))
    assert (workspace / "f").read_text() == "." * 20


@given(st.binary(max_size=40), st.binary(max_size=40))
def test_bytes_around_a_change_survive(head, tail):
    text = decode(head + b"\n<old passage>\n" + tail)
    assert encode(replace(text, [Replacement("<old passage>", "new")])) == head + b"\nnew\n" + tail
    (file,) = parse_patch(patch("*** Update File: f", "-<old passage>", "+new"))
    assert encode(apply_hunks(text, file)) in (head + b"\nnew" + end + tail for end in (b"\n", b"\r\n"))


async def test_a_patch_adds_updates_moves_and_deletes(tools, workspace):
    (workspace / "run.sh").write_bytes(b"\xef\xbb\xbfa\r\nf()\r\n  x\r\ng()\r\n  x\r\nend")
    (workspace / "run.sh").chmod(0o755)
    (workspace / "kept").write_text("kept")
    (workspace / "link").symlink_to("kept")
    text = patch(
        *("*** Add File: new/file", "+one", "+", "+three", "*** Delete File: link"),
        *("*** Update File: run.sh", "*** Move to: bin/run.sh", "@@", "-a", "+b", "@@ g", "-  x", "+  y"),
        *("@@", " end", "+more", "*** End of File", "*** Update File: new/file", "-one", "+1"),
    )
    assert "Moved run.sh to bin/run.sh" in await tools.ok("apply_patch", input=text.replace("\n", "\r\n"))
    assert snapshot(workspace) == {
        "kept": b"kept",
        "new/file": b"1\n\nthree\n",
        "bin/run.sh": b"\xef\xbb\xbfb\r\nf()\r\n  x\r\ng()\r\n  y\r\nend\r\nmore",
    }
    assert os.access(workspace / "bin/run.sh", os.X_OK)


@pytest.mark.parametrize(
    ("last", "complaint"),
    [
        (["*** Update File: c", "-absent", "+x"], "were not found"),
        (["*** Update File: missing", "+x"], "does not exist"),
        (["*** Delete File: missing"], "No such file"),
        (["*** Add File: c", "+x"], "already exists"),
        (["*** Update File: a", "*** Move to: c"], "already exists"),
        (["*** Add File: ../out", "+x"], "tools.exec.applyPatch.workspaceOnly"),
        (["*** Update File: c", "no sign"], "expected"),
        # These two show only once the earlier changes are on disk.
        (["*** Add File: new/below", "+x"], "Not a directory"),
        (["*** Update File: alias", "-a", "+again"], "two names"),
    ],
)
async def test_a_patch_is_all_or_nothing(tools, workspace, last, complaint):
    for name in "abc":
        (workspace / name).write_text(f"{name}\n")
    (workspace / "alias").symlink_to("a")
    before = snapshot(workspace.parent)
    text = patch("*** Update File: a", "-a", "+A", "*** Delete File: b", "*** Add File: new", "+n", *last)
    assert complaint in await tools.error("apply_patch", input=text)
    assert snapshot(workspace.parent) == before


@pytest.mark.parametrize(
    ("lines", "after"),
    [
        (["", "@@", "-a", "+A", "", "", "@@", "-c", "+C", ""], "A\nü\n\nC\n"),
        (["@@ a", "", "@@ c", "+d"], "a\nü\n\nc\nd\n"),
        (["-c", "+C", " ", "*** End of File"], "a\nü\n\nC\n"),
        (["+new", "", "@@", "-c"], "a\nü\nnew\n\n"),
        (["-ü", "+b"], "a\nb\n\nc\n"),
    ],
)
def test_hunks_as_models_write_them(lines, after):
    (file,) = parse_patch(patch("*** Update File: f", *lines))
    assert apply_hunks("a\nu\u0308\n\nc\n", file) == after.replace("ü", "u\u0308")


async def test_a_name_finds_the_one_that_looks_the_same(tools, workspace):
    stored, typed = "Bu\u0308cher/Shot 9.41\u202fAM.txt", "Bücher/Shot 9.41 AM.txt"
    await tools.ok("write", path=stored, content="old\n")
    await tools.ok("write", path=typed, content="a\n")
    await tools.ok("edit", path=str(workspace / typed), oldText="a", newText="b")
    await tools.ok("apply_patch", input=patch(f"*** Update File: {typed}", "-b", "+c", "*** Add File: Bücher/é"))
    assert await tools.ok("read", path=typed) == "c\n"
    assert snapshot(workspace) == {stored: b"c\n", "Bu\u0308cher/é": b""}
    (workspace / "Bücher").write_text("its own")
    assert await tools.ok("read", path="Bücher") == "its own"


async def test_a_patch_may_delete_a_file_and_add_it_again(tools, workspace):
    (workspace / "a").write_text("old\n")
    await tools.ok("apply_patch", input=patch("*** Delete File: a", "*** Add File: a", "+new"))
    assert snapshot(workspace) == {"a": b"new\n"}
