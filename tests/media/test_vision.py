import base64
import io
import json

import pytest
from PIL import Image

from agentproc.protocol.frames import CallFailed
from supervisor.features.media.vision import page_numbers
from tests.support.fake_model import Reply
from tests.support.site import Page, pdf_of, redirect

WEB = {"clawherd": {"web": {"allowedHostnames": ["localhost"]}}}


def picture(kind, **options):
    Image.new("RGB", (60, 30), "red").save(encoded := io.BytesIO(), kind, **options)
    return encoded.getvalue()


def started(gateway, config, **files):
    gateway.start(config)
    gateway.ask("hello")
    for name, data in files.items():
        (gateway.home.state / "workspace" / name.replace("_", ".")).write_bytes(data)


def consult(gateway, name, arguments, *answers):
    """The tool's result, and the last request that the tool made."""
    gateway.model.script(Reply(calls=[(name, arguments)]), *answers, "done")
    assert gateway.ask("look") == "done"
    return gateway.model.requests[-1].tool_results[-1], gateway.model.requests[-2]


def sizes_shown(request):
    blocks = [block for block in request.body["messages"][-1]["content"] if block["type"] == "image_url"]
    return [Image.open(io.BytesIO(base64.b64decode(each["image_url"]["url"].split(",")[1]))).size for each in blocks]


def test_pictures_go_to_the_image_model_and_are_counted(gateway, site):
    (sideways := Image.Exif())[0x0112] = 6
    config = WEB | {"agents": {"defaults": {"imageModel": "acme/deep-2"}}}
    started(gateway, config, a_jpg=picture("JPEG", exif=sideways), notes_txt=b"words")
    site.pages = {"/b.png": Page(picture("PNG"), "image/png"), "/away": redirect(f"{site.by_address}/b.png")}
    arguments = {"image": "a.jpg", "images": [f"{site.url}/b.png"], "prompt": "Which colour?"}
    result, asked = consult(gateway, "image", arguments, "Both are red.")
    assert "Both are red." in result and "UNTRUSTED" in result
    assert (asked.model, asked.tool_names, sizes_shown(asked)) == ("deep-2", [], [(30, 60), (60, 30)])
    assert "Which colour?" in asked.last_text
    assert "not a whole PNG" in gateway.use_tool("image", {"image": "notes.txt"})
    assert "Give a path" in gateway.use_tool("image", {})
    assert "over the limit" in gateway.use_tool("image", {"image": f"{site.url}/b.png", "maxBytesMb": 0.00001})
    visits = len(site.visits)
    assert "private or local" in gateway.use_tool("image", {"image": f"{site.url}/away"})
    assert len(site.visits) == visits + 1
    gateway.stop()
    assert "deep-2" in json.dumps(gateway.home.json("models", "usage", "--by", "model"))


@pytest.mark.shared_gateway
def test_they_reach_no_further_than_read_and_web_fetch(gateway, site):
    started(gateway, WEB | {"tools": {"deny": ["web_fetch"], "fs": {"workspaceOnly": True}}})
    (outside := gateway.home.path / "letter.pdf").write_bytes(pdf_of("private"))
    assert "workspaceOnly" in gateway.use_tool("pdf", {"pdf": str(outside)})
    assert "needs web_fetch" in gateway.use_tool("pdf", {"pdf": f"{site.url}/a.pdf"})
    assert not site.connections
    gateway.reload({"tools": {"deny": ["web_fetch", "read"]}})
    gateway.ask("and now")
    assert not {"image", "pdf"} & set(gateway.model.requests[-1].tool_names)


@pytest.mark.shared_gateway
def test_a_pdf_is_read_as_text_and_a_scan_by_a_vision_model(gateway):
    limits = {"pdfMaxPages": 2}
    files = {"a_pdf": pdf_of("one", "two", "three"), "scan_pdf": picture("PDF"), "bad_pdf": b"%PDF-1.4 and no more"}
    started(gateway, {"agents": {"defaults": limits}}, **files)
    text = gateway.use_tool("pdf", {"pdf": "a.pdf", "prompt": "Sum it up"})
    assert "two" in text and "three" not in text and "Ask for those after 2" in text
    assert "[page 3 of 3]\nthree" in gateway.use_tool("pdf", {"pdf": "a.pdf", "pages": 3})
    assert "cannot be read" in gateway.use_tool("pdf", {"pdf": "bad.pdf"})
    result, asked = consult(gateway, "pdf", {"pdf": "scan.pdf"}, "Invoice 12")
    assert "Invoice 12" in result and sizes_shown(asked) == [(1600, 800)]

    chain = {"primary": "acme/deep-2", "fallbacks": ["acme/swift-1"]}
    gateway.reload({"agents": {"defaults": {"pdfModel": chain}}})
    result, asked = consult(gateway, "pdf", {"pdf": "a.pdf", "prompt": "Sum it up"}, Reply(status=400), "It counts.")
    assert "It counts." in result
    assert asked.model == "swift-1" and "three" in asked.last_text and "Sum it up" in asked.last_text


@pytest.mark.parametrize(
    ("written", "pages", "is_cut"),
    [
        ("", [1, 2, 3], True),
        (" 7, 2 – 3,2", [2, 3, 7], False),
        ("9-", [9, 10, 11], True),
        ("2-999999", [2, 3, 4], True),
    ],
)
def test_page_numbers(written, pages, is_cut):
    assert page_numbers(written, 3) == (pages, is_cut)


@pytest.mark.parametrize("written", ["0", "3-1", "all", "1,,2", "-2"])
def test_bad_page_numbers(written):
    with pytest.raises(CallFailed, match="like 1-3,7"):
        page_numbers(written, 3)
