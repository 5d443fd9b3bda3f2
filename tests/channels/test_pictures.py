"""A picture is seen, or its sender is told that it was not."""

import re

from tests.support.fake_model import Reply
from tests.tools.test_documents import SAMPLES

PHOTO = ("IMG_1.HEIC", "image/heic", (SAMPLES / "photo.heic").read_bytes())


def notices(chats):
    chats.wait_for_rest()
    found = [line for text in chats.texts() for line in text.splitlines() if "picture" in line]
    chats.forget()
    return found


def test_a_picture_is_seen_or_its_sender_is_told(shared):
    chats = shared.start()
    chats.ask("what is this?", "Red and blue", file=PHOTO)
    assert b"data:image/jpeg;base64," in chats.model.requests[-1].raw
    assert notices(chats) == []

    chats.ask("and this?", "No idea", file=("cut.heic", "image/heic", PHOTO[2][:200]))
    assert "could not be opened" in chats.model.requests[-1].last_text
    assert notices(chats) == ["I could not open a picture that you sent. Try sending it as a JPEG or PNG."]

    models = [{"id": "swift-1", "input": ["text"]}, {"id": "deep-2", "input": ["text", "image"]}]
    chats.reload(models={"providers": {"acme": {"models": models}}}, agents={"defaults": {"imageModel": "acme/deep-2"}})
    chats.ask("look", "A guess", file=PHOTO)
    (notice,) = notices(chats)
    assert notice.startswith("I did not see your picture: acme/swift-1")
    chats.ask("thanks", "Welcome")
    assert notices(chats) == []

    def look(request):
        return Reply(calls=[("image", {"image": re.search(r"saved as (.*)\]", request.last_text)[1]})])

    chats.model.script(look, "Two colours")
    chats.ask("look again", "It has two colours", file=PHOTO)
    assert "Two colours" in chats.model.requests[-1].tool_results[-1]
    assert notices(chats) == []
