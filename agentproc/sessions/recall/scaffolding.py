"""Strips what a model leaked into its text: reasoning, tool calls written out, and control tokens.

One pass from left to right, in linear time. Code spans and fenced blocks are copied as they are.
"""

import re

_THINKING = r"(?:antml:|mm:)?(?:think(?:ing)?|thought)|antthinking"
_MEMORIES = r"relevant[-_]memories"
_TOOL = r"(?:antml:)?(?:tool_calls?|tool_result|function_calls?|function_response|function)"
_ATTRIBUTES = r"(?:[\s=/][^<>]{0,500})?"

_MARK = re.compile(
    rf"""(?P<fence>^[ \t]{{0,12}}(?P<bars>`{{3,}}+(?![^`\n]*`)|~{{3,}}+))
    | (?P<ticks>`++)
    | <\s{{0,3}}(?P<slash>/?)\s{{0,3}}
      (?: (?P<thinking>{_THINKING}) | (?P<memories>{_MEMORIES}) | (?P<tool>{_TOOL})
        | (?P<minimax>minimax:tool_call) | (?P<invoke>(?:antml:)?invoke) | (?P<final>final)
      ){_ATTRIBUTES}(?:>|\Z)
    | (?P<token><[|｜](?!\s)[^\n|｜<>]{{1,64}}(?<!\s)[|｜]>)
    | (?P<call>\[Tool\ Call:[^\[\]]{{0,500}}\])
    | (?P<result>\[Tool\ Result(?:\ for\b|:|\ \()[^\[\]]{{0,500}}\])
    | (?P<historical>\[Historical\ context:[^\]]{{0,1000}}\]\n?)
    | (?P<bracketed>\[TOOL_(?:CALL|RESULT)\](?=\s{{0,20}}[{{\[]))""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_NESTED = {
    kind: re.compile(rf"<\s{{0,3}}(/?)\s{{0,3}}(?:{names}){_ATTRIBUTES}>", re.IGNORECASE)
    for kind, names in (("thinking", _THINKING), ("memories", _MEMORIES))
}
_JSON_PAYLOAD = re.compile(r"\s*+[{\[]")
_XML_PAYLOAD = re.compile(r"\s*+<(?:antml:)?(?:function|tool_call|invoke|param|arg|name)", re.IGNORECASE)
_NAMED_PAYLOAD = re.compile(r"\s*+[\w.-]{1,64}\s*+(?:<arg|[({]\s{0,20}[\"{])")
_STRING = r'"(?>(?:[^"\\]++|\\.)*)"?'
_JSON_PART = re.compile(rf"{_STRING}|[{{}}\[\]]")
_ARGUMENTS = re.compile(r"\s*+Arguments:? *+", re.IGNORECASE)
_NEXT_TOOL_LINE = re.compile(r"\n\[Tool ", re.IGNORECASE)
_BRACKET_END = re.compile(r"\[/TOOL_(?:CALL|RESULT)\]", re.IGNORECASE)
_INVOKE_END = re.compile(r"</(?:antml:)?invoke>|</minimax:tool_call>", re.IGNORECASE)
_VISIBLE = re.compile(r"\S")
_MAX_SPAN_TICKS = 3


def strip_scaffolding(text: str) -> str:
    return _Stripper(text).run()


class _Stripper:
    def __init__(self, text: str) -> None:
        self._text = text
        self._kept: list[str] = []
        self._mentioned: set[str] = set()  # tool tags that were opened in prose, whose closing tags stay too
        self._trim = False
        self._space_due = False
        self._minimax = "minimax:tool_call" in text.lower()

    def run(self) -> str:
        position = 0
        while mark := _MARK.search(self._text, position):
            self._keep(self._text[position : mark.start()])
            position = self._pass(mark)
        self._keep(self._text[position:])
        text = "".join(self._kept)
        return text.strip() if self._trim else text

    def _keep(self, text: str) -> None:
        if text:
            if self._space_due and self._kept and not self._kept[-1][-1].isspace() and not text[0].isspace():
                self._kept.append(" ")
            self._kept.append(text)
            self._space_due = False

    def _copy(self, mark: re.Match[str], end: int) -> int:
        self._keep(self._text[mark.start() : end])
        return end

    def _end_of(self, pattern: re.Pattern[str], start: int) -> int:
        found = pattern.search(self._text, start)
        return found.end() if found else len(self._text)

    def _pass(self, mark: re.Match[str]) -> int:
        """Deal with what starts at `mark`, and return where it ends."""
        kind = mark.lastgroup
        match kind:
            case "fence":
                closing = rf"\n[ \t]*+{mark['bars'][0]}{{{len(mark['bars'])},}}+[ \t\r]*+(?=\n|\Z)"
                return self._copy(mark, self._end_of(re.compile(closing), mark.end()))
            case "ticks":
                return self._copy(mark, self._span_end(mark))
            case "thinking" | "memories":
                return self._hidden_block(mark, kind)
            case "tool":
                return self._tool_block(mark)
            case "invoke":
                written_out = self._minimax or ("name=" in mark[0] and _XML_PAYLOAD.match(self._text, mark.end()))
                if not written_out:
                    return self._copy(mark, mark.end())
                return mark.end() if mark["slash"] else self._end_of(_INVOKE_END, mark.end())
            case "token":
                self._space_due = True
            case "call" | "result" | "historical":
                return self._downgraded(mark, kind)
            case "bracketed":
                return self._end_of(_BRACKET_END, mark.end())
        return mark.end()

    def _span_end(self, mark: re.Match[str]) -> int:
        """Past the same run of backticks in the same paragraph. Longer runs are not tried, which keeps this linear."""
        if len(mark[0]) <= _MAX_SPAN_TICKS:
            found = re.compile(rf"(?<!`){mark[0]}(?!`)|\n[ \t\r]*+(?:\n|```|~~~)").search(self._text, mark.end())
            if found and found[0] == mark[0]:
                return found.end()
        return mark.end()

    def _hidden_block(self, mark: re.Match[str], kind: str) -> int:
        if mark["slash"]:
            if kind == "thinking" and _VISIBLE.search(self._text, mark.end()):
                self._kept.clear()  # The opening tag was in the model's prompt.
            return mark.end()
        depth = 1
        for tag in _NESTED[kind].finditer(self._text, mark.end()):
            depth += -1 if tag[1] else 1
            if not depth:
                return tag.end()
        if kind == "thinking" and not _VISIBLE.search(self._text, 0, mark.start()):
            return mark.end()  # A model that opens its reply with the tag and never closes it answers inside it.
        return len(self._text)

    def _tool_block(self, mark: re.Match[str]) -> int:
        name, text = mark["tool"].lower(), self._text
        if mark["slash"]:
            return self._copy(mark, mark.end()) if name in self._mentioned else mark.end()
        if mark[0].endswith("/>"):
            return mark.end()
        is_json = _JSON_PAYLOAD.match(text, mark.end())
        payload = is_json or _XML_PAYLOAD.match(text, mark.end()) or _NAMED_PAYLOAD.match(text, mark.end())
        if not mark[0].endswith(">"):  # The text ends inside the tag.
            payload = mark
        if name == "function":
            payload = payload if "=" in mark[0] else None
        elif name in ("function_response", "tool_result") and text.startswith("\n", mark.end()):
            payload = mark
        if not payload:
            self._mentioned.add(name)
            return self._copy(mark, mark.end())
        closing = rf"</\s{{0,3}}(?:{name}{'|tool_call' if name == 'tool_result' else ''})\s{{0,3}}>"
        # A closing tag inside a JSON string is one of the call's arguments.
        parts = re.compile(f"({closing})|{_STRING}" if is_json else f"({closing})", re.IGNORECASE)
        return next((part.end() for part in parts.finditer(text, mark.end()) if part[1]), len(text))

    def _downgraded(self, mark: re.Match[str], kind: str) -> int:
        self._trim = True
        end = mark.end()
        if kind == "result":
            following = _NEXT_TOOL_LINE.search(self._text, end)
            return following.start() if following else len(self._text)
        if kind == "call":
            if arguments := _ARGUMENTS.match(self._text, end):
                end = self._value_end(arguments.end())
            elif self._text.startswith(" ", end):
                end += 1
            if self._text.startswith("\n", end) and (not self._kept or self._kept[-1].endswith("\n")):
                end += 1
        return end

    def _value_end(self, start: int) -> int:
        """The end of the JSON object or array at `start`, else of the line."""
        if not _JSON_PAYLOAD.match(self._text, start):
            return self._end_of(re.compile(r"(?=\n)"), start)
        depth = 0
        for part in _JSON_PART.finditer(self._text, start):
            depth += (part[0] in "{[") - (part[0] in "}]")
            if not depth:
                return part.end()
        return len(self._text)
