"""Key names, as tmux spells them, and the bytes that a terminal sends for them."""

import re

_FINAL = {"up": "A", "down": "B", "right": "C", "left": "D", "home": "H", "end": "F"}
_NUMBERED = {"insert": 2, "ic": 2, "delete": 3, "del": 3, "dc": 3}
_NUMBERED |= {"pageup": 5, "pgup": 5, "ppage": 5, "pagedown": 6, "pgdn": 6, "npage": 6}
_NUMBERED |= {f"f{key}": code for key, code in enumerate((15, 17, 18, 19, 20, 21, 23, 24), 5)}
_PLAIN = {"enter": "\r", "return": "\r", "tab": "\t", "btab": "\x1b[Z", "space": " ", "escape": "\x1b", "esc": "\x1b"}
_PLAIN |= {"bspace": "\x7f", "backspace": "\x7f", "f1": "\x1bOP", "f2": "\x1bOQ", "f3": "\x1bOR", "f4": "\x1bOS"}
_KEY = re.compile(r"((?:(?:[cms]|ctrl|alt|shift)[-+])*)(.+)", re.IGNORECASE | re.DOTALL)


def encode_key(token: str) -> str:
    """A word that is no key's name is typed as it stands."""
    is_caret_form = len(token) == 2 and token[0] == "^"
    spelling = f"C-{token[1]}" if is_caret_form else token
    if not (parts := _KEY.fullmatch(spelling)):
        return ""
    held = {word[:1] for word in re.split("[-+]", parts[1].lower())}
    shift, alt, control = "s" in held, bool(held & {"m", "a"}), "c" in held
    name = parts[2].lower()
    modifier = 1 + shift + 2 * alt + 4 * control
    if name in _FINAL:
        parameters = f"1;{modifier}" if modifier > 1 else ""
        return f"\x1b[{parameters}{_FINAL[name]}"
    if name in _NUMBERED:
        parameters = f";{modifier}" if modifier > 1 else ""
        return f"\x1b[{_NUMBERED[name]}{parameters}~"
    key = _PLAIN.get("btab" if shift and name == "tab" else name, parts[2])
    if len(key) > 1 and name not in _PLAIN:
        return token
    if control and len(key) == 1:
        key = "\x7f" if key == "?" else chr(ord(key) & 0x1F)
    return "\x1b" * alt + (key.upper() if shift else key)
