"""Text files as Windows and spreadsheets save them."""

import pytest

from tests.tools.test_changes import patch

TABLES = [
    ("utf-16-le", "\ufeffItem\tCost\r\nKäse\t5 €\r\n"),
    ("utf-16-be", "\ufeffItem\tCost\r\n上海 🧀\t5\r\n"),
    ("utf-16-le", "Item\tCost\r\nKäse\t5\r\n"),
    ("utf-32-le", "\ufeffItem,Cost\nKäse,5\n"),
    ("cp1252", "Item;Cost\r\nMüller;5 €\r\n"),
    ("cp1252", "Item,Cost\r\nmilk,£5\r\nbread,£2\r\n"),
    ("cp1252", "Item,Cost\n“it’s” – ½,5\n"),
    ("gbk", "Item,Cost\r\n姓名,金额\r\n张三,100\r\n"),
    ("cp1250", "Item;Cost\nŁukasz;żółć 5 zł\n"),
    ("cp1251", "Item;Cost\nИван;Сумма\n"),
    ("cp932", "Item,Cost\n田中,100円です\n"),
]


@pytest.mark.parametrize(("encoding", "text"), TABLES)
async def test_it_is_read_and_keeps_its_encoding(tools, workspace, encoding, text):
    (file := workspace / "a.csv").write_bytes(text.encode(encoding))
    header, row, *_ = lines = text.removeprefix("\ufeff").splitlines()
    shown = (await tools.ok("read", path="a.csv")).splitlines()
    assert shown[: len(lines)] == lines
    assert ("likeliest encoding" in shown[-1]) == (not encoding.startswith("utf"))
    assert (await tools.ok("read", path="a.csv", offset=2, limit=1)).splitlines()[0] == row

    await tools.ok("edit", path="a.csv", oldText=row, newText=row * 2)
    await tools.ok("apply_patch", input=patch("*** Update File: a.csv", f"-{header}", "+Top"))
    assert file.read_bytes() == text.replace(row, row * 2).replace(header, "Top").encode(encoding)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
async def test_the_only_line_that_tells_may_be_far_down(tools, workspace, encoding):
    (workspace / "a.csv").write_bytes(("a,b\n" * 300_000 + "王伟,水电费\n").encode(encoding))
    assert (await tools.ok("read", path="a.csv", offset=300_001)).startswith("王伟,水电费\n")


async def test_a_letter_that_the_encoding_lacks_changes_nothing(tools, workspace):
    (file := workspace / "a").write_bytes(before := "Müller\n".encode("cp1252"))
    assert "cp1252, which has no '✓'" in await tools.error("edit", path="a", oldText="Müller", newText="Müller ✓")
    assert file.read_bytes() == before


async def test_utf_16_that_was_cut_off_is_read_and_not_rewritten(tools, workspace):
    (workspace / "a").write_bytes("one two".encode("utf-16")[:-1])
    assert "one tw" in await tools.ok("read", path="a")
    assert "Nothing was changed" in await tools.error("edit", path="a", oldText="one", newText="1")


async def test_a_stray_nul_does_not_make_text_binary(tools, workspace):
    (workspace / "a.csv").write_text(text := "name,city\n" * 6 + "Zoë\0,Köln\n")
    assert await tools.ok("read", path="a.csv") == text
