"""Separates reasoning that a server leaves in the text, between tags, from the answer."""

from agentproc.providers.draft import Draft

_CLOSING_BY_OPENING = {f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought")}


class ThinkTags:
    """Only a tag that opens the reply counts, so an answer that talks about such tags is left whole."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._answering = False
        self._has_thought = False
        self._closing: str | None = None
        self._leading_space: list[str] = []
        self._held = ""  # what may be the start of a tag

    def write(self, text: str) -> None:
        while text and not self._answering:
            text, self._held = self._held + text, ""
            text = self._inside(text, self._closing) if self._closing else self._before(text)
        self._draft.write(text)

    def flush(self) -> None:
        self._draft.write(self._held, thinking=bool(self._closing))
        self._held = ""

    def _before(self, text: str) -> str:
        start = text.lstrip()
        self._leading_space.append(text[: len(text) - len(start)])
        for opening, closing in _CLOSING_BY_OPENING.items():
            if start.startswith(opening):
                self._closing, self._has_thought = closing, True
                return start.removeprefix(opening)
            if opening.startswith(start):
                self._held = start
                return ""
        self._answering = True
        return start if self._has_thought else "".join(self._leading_space) + start

    def _inside(self, text: str, closing: str) -> str:
        thought, closed, rest = text.partition(closing)
        if closed:
            self._closing = None
        elif (start := text.rfind("<")) >= 0 and closing.startswith(text[start:]):
            thought, self._held = text[:start], text[start:]
        self._draft.write(thought, thinking=True)
        return rest
