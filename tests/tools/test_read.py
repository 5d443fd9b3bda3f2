import base64
import io
import os
import random
import re

import msgspec
import pytest
from PIL import Image

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.tools import FetchFile
from agentproc.protocol.turns import Attachment
from agentproc.tools.images import MAX_SENT_BYTES


@pytest.mark.parametrize("seed", range(6))
async def test_following_the_pages_gives_the_whole_file(tools, workspace, seed):
    chance = random.Random(seed)
    text = "\n".join("żółw" * chance.randrange(seed * 8 + 1) for _ in range(5000)) + "\n" * (seed % 2)
    (workspace / "a").write_text(text)
    seen, offset = "", 1
    while more := re.search(r"\n\[Lines .*offset=(\d+)\]$", page := await tools.ok("read", path="a", offset=offset)):
        assert len(page.encode()) < 50_100
        seen, offset = seen + page[: more.start()], int(more[1])
    assert offset > 1
    assert seen + page == text


async def test_limit_and_the_end_of_the_file(tools, workspace):
    (workspace / "a").write_text("1\n2\n3")
    assert await tools.ok("read", path="a", offset=2, limit=1) == "2\n\n[Lines 2-2. Continue with offset=3]"
    assert await tools.ok("read", path="a", offset=2, limit=2) == "2\n3"
    assert "has 3 lines" in await tools.error("read", path="a", offset=9)


async def test_a_windows_file_reads_like_a_clean_one(tools, workspace):
    (workspace / "a").write_bytes("\ufeffпривет\r\n世界\r\n".encode())
    assert await tools.ok("read", path="a") == "привет\n世界\n"


async def test_damaged_bytes_in_utf_8_are_pointed_out(tools, workspace):
    (workspace / "log").write_bytes("Müller;5 €\r\n".encode() + b"\xff")
    (workspace / "sound").write_text("\ufffd")
    assert re.fullmatch(r"\[.*not valid text.*\]\nMüller;5 €\n\ufffd", await tools.ok("read", path="log"))
    assert await tools.ok("read", path="sound") == "\ufffd"


async def test_a_huge_file_of_one_line_gives_one_page(tools, workspace):
    with open(workspace / "a", "wb") as file:
        file.write(b"x" * 100_000)
        file.truncate(50 << 30)
    assert "Line 1 is cut at 50,000 bytes" in await tools.ok("read", path="a")
    assert "over the limit" in await tools.error("edit", path="a", oldText="x", newText="y")


async def test_a_page_fits_a_small_window(tools, workspace):
    (workspace / "a").write_text("line\n" * 1000)
    tools.model = msgspec.structs.replace(tools.model, context_window=2048)
    assert len(await tools.ok("read", path="a")) < 2100


async def test_what_is_not_text_is_refused_at_once(tools, workspace):
    os.mkfifo(workspace / "pipe")
    (workspace / "binary").write_bytes(b"\x7fELF\0\0")
    (workspace / "loop").symlink_to("loop")
    assert await tools.error("read", path="pipe") == "pipe: Not a regular file"
    assert await tools.error("write", path="pipe", content="x") == "pipe: Not a regular file"
    assert await tools.error("read", path="/dev/zero") == "/dev/zero: Not a regular file"
    assert "is not text" in await tools.error("read", path="binary")
    assert (await tools.error("read", path="loop")).startswith("loop: ")
    assert await tools.error("read", path="no/such") == "no/such: No such file or directory"


async def test_a_folder_is_listed_in_pages(tools, workspace):
    (workspace / "a").mkdir()
    (workspace / "b").touch()
    (workspace / os.fsdecode(b"c\xff")).touch()
    assert await tools.ok("read", path=".") == "a/\nb\nc\ufffd"
    assert await tools.ok("read", path=".", offset=2, limit=1) == "b\n\n[Continue with offset=3]"


async def shown(tools, path):
    block = (await tools.call("read", path=path)).content[1]
    data = base64.b64decode(block.data)
    picture = Image.open(io.BytesIO(data))
    assert picture.get_format_mimetype() == block.mime_type
    assert len(data) <= MAX_SENT_BYTES
    return picture


@pytest.mark.parametrize(("mode", "name"), [("I;16", "scan.png"), ("I;16", "scan.tiff"), ("I;16B", "scan.tiff")])
async def test_a_scan_in_16_bits_keeps_its_grey(tools, workspace, mode, name):
    Image.frombytes(mode, (2000, 8), b"\x50" * 32_000).save(workspace / name)
    assert (await shown(tools, name)).getpixel((0, 0)) == (0x50,) * 3


@pytest.mark.parametrize(
    ("name", "kept"), [("रिपोर्ट.pdf", "रिपोर्ट.pdf"), ("Gru\u0308ße $(x)\u202e.txt", "Grüße_x_.txt")]
)
async def test_a_received_file_keeps_its_name_in_any_script(tools, name, kept):
    assert (await tools.toolbox.save_attachment(tools.turn, Attachment(name, "", b"x"))).endswith(f"-{kept}")


async def test_images_are_sent_upright_and_within_limits(tools, workspace):
    Image.new("RGB", (20, 10)).save(workspace / "misnamed.txt", "BMP")
    assert (await shown(tools, "misnamed.txt")).size == (20, 10)
    (exif := Image.Exif())[0x0112] = 6
    Image.new("RGB", (4000, 3000)).save(workspace / "photo.jpg", exif=exif)
    assert (await shown(tools, "photo.jpg")).size == (900, 1200)
    Image.frombytes("RGBA", (1000, 1000), random.Random(0).randbytes(4_000_000)).save(workspace / "noise.png")
    assert (await shown(tools, "noise.png")).width < 1000


async def test_images_that_cannot_be_sent(tools, workspace):
    Image.effect_noise((200, 200), 50).save(workspace / "a.png")
    (workspace / "cut.png").write_bytes((workspace / "a.png").read_bytes()[:2000])
    Image.new("1", (9000, 9000)).save(workspace / "vast.png")
    assert "cannot be shown" in await tools.error("read", path="cut.png")
    assert "pixels" in await tools.error("read", path="vast.png")
    tools.model = msgspec.structs.replace(tools.model, images=False)
    assert "this model takes none" in await tools.error("read", path="a.png")


async def test_an_attachment_is_saved_once_inside_the_workspace_and_can_be_fetched(tools, workspace):
    attachment = Attachment("../../" + "счёт " * 99 + ".pdf", "application/pdf", b"\0bytes")
    path = await tools.toolbox.save_attachment(tools.turn, attachment)
    assert await tools.toolbox.save_attachment(tools.turn, attachment) == path
    assert [str(file) for file in (workspace / "media/inbound").iterdir()] == [path]
    assert path.endswith("счёт_.pdf")
    assert await tools.supervisor.call(FetchFile(path, None, 6)) == b"\0bytes"
    with pytest.raises(CallFailed, match="over the limit"):
        await tools.supervisor.call(FetchFile(path, None, 5))
