"""What the library's errors mean. They reach Python as whatsmeow's text only."""

import re

from neonize import exc

from supervisor.channels.errors import NetworkError, OutcomeUnknown, Rejected, TryLater

_RATE_PAUSE = 5
_STATUS = re.compile(r"(?:server returned error|returned status|status code) (\d{3})")
_NOT_SENT = re.compile(r"websocket not connected|contain a device JID|info query|failed to get (?:device|group|user)")
_REFUSED = re.compile(
    r"not participating|does not exist|no LID found|unknown server|invalid media|hash of media|no url"
)


def classify_whatsapp(error: Exception) -> NetworkError | None:
    if not isinstance(error, exc.NeonizeError):
        return None
    text = str(error)
    status = int(found[1]) if (found := _STATUS.search(text)) else 0
    if status == 429:
        return TryLater("WhatsApp asks for a pause", _RATE_PAUSE)
    if 400 <= status < 500 or _REFUSED.search(text):
        return Rejected(text)
    nothing_left = status or _NOT_SENT.search(text) or not isinstance(error, exc.SendMessageError)
    return TryLater(text) if nothing_left else OutcomeUnknown(text)
